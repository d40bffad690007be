// GPUShield's driver: a fresh key, IDs and Region Bounds Table for each launch, and the reports after it.
#include "driver-shim/protection.h"
#include "driver-shim/protections/gpushield/blind_spots.h"
#include "driver-shim/protections/gpushield/findings.h"
#include "driver-shim/protections/gpushield/proofs.h"
#include "sim/gpu/gpu.h"
#include "sim/gpu/limits.h"

#include <random>
#include <set>

namespace parapet::driver {
namespace {

using namespace sim::gpushield;
using sim::MemoryObject;
using sim::ptx::Launch;
using sim::ptx::Referent;

const sim::ChoiceOption design("gpushield.design", {"extended", "paper"},
                               "All that Parapet can check and prove, or only what the paper's design does.");
const sim::ChoiceOption proofs("gpushield.proofs", {"use", "off", "verify"},
                               "Whether proved accesses skip their checks. With verify they cost no cycles, "
                               "but are checked, to test the proofs.");
const sim::FlagOption sizeTags("gpushield.size_pointers", false,
                               "Whether pointer arguments carry a size, rounded up to a power of two, in "
                               "place of an ID. That misses reads of the padding.");
const sim::FlagOption checksHost("gpushield.host_calls", true,
                                 "Whether the host's copies, fills and frees are checked too.");

const sim::Counter storage("gpushield.storage_bits", "The SRAM of one SM's RCaches.");
const sim::Counter mergedObjects(
    "gpushield.merged_objects",
    "Objects and stack arrays that had to share another's ID, because all were in use, over all launches.");

class GpuShield final : public Protection {
public:
  explicit GpuShield(sim::System &system)
      : system_(system), extended_(system.configuration[design] == "extended"),
        random_(system.configuration.seed), prover_(extended_ ? ProofScope::Launch : ProofScope::CompileTime),
        findings_(system.memory) {
    const unsigned multiprocessors = sim::DeviceLimits(system.configuration).multiprocessors;
    for (unsigned sm = 0; sm < system.gpuCount() * multiprocessors; ++sm)
      caches_.emplace_back(system, sm % multiprocessors);
    system.counters[storage] = BoundsCache::storageBits(system.configuration);
  }

  void allocated(const MemoryObject &object) override { findings_.made({Referent::Object, object.id}); }

  void releasing(const MemoryObject &object) override {
    if (!object.queuedRelease) findings_.freed({Referent::Object, object.id});
  }

  void releaseQueued(const MemoryObject &object) override {
    findings_.freed({Referent::Object, object.id});
    // A running kernel's proofs took the object to be live.
    for (auto &[launch, running] : running_)
      if (!running.check->extents().isLive(object) &&
          std::ranges::count(reachableObjects(*launch), &object) != 0)
        running.check->useProofs(nullptr, false);
  }

  void requested(const HostRequest &request) override {
    if (!extended_) return;

    sim::Pieces &pieces = system_.memory.pieces;
    const MemoryObject *pool = system_.memory.owner(request.address);
    if (request.kind == HostRequest::Kind::DeclarePiece && pool && pool->live &&
        pool->holds(request.address, request.bytes)) {
      if (const std::optional<sim::Pieces::Index> index =
              pieces.declare({request.address, request.bytes, pool->id, true}))
        findings_.made({Referent::Piece, *index});
      return;
    }

    if (request.kind == HostRequest::Kind::ReleasePiece) {
      if (const auto index = pieces.release(request.address, nullptr)) {
        findings_.freed({Referent::Piece, *index});
        return;
      }
    }

    if (!system_.configuration[checksHost]) return;
    if (const std::optional<Finding> violation = findings_.ofRequest(request)) report(*violation);
  }

  void kernelStarting(unsigned index, Launch &launch) override {
    if (freeTables_.empty()) freeTables_.push_back(system_.pages.reserve(RegionBoundsTable::bytes));
    const sim::PhysicalAddress address = freeTables_.back();
    freeTables_.pop_back();

    RegionBoundsTable table(address, IdCipher{random_(), random_()});
    fill(table, launch);
    for (const BufferId id : table.ids()) writeEntry(index, table.addressOf(id));

    Extents extents(launch, system_.memory, std::move(table), extended_,
                    std::bind_front(&GpuShield::enterLate, this, index));
    ++launches_;
    auto check =
        std::make_unique<BoundsCheck>(system_, system_.memory, caches_, launches_, std::move(extents));

    if (const std::string &use = system_.configuration[proofs]; use != "off")
      check->useProofs(prover_.prove(launch, system_.memory, check->extents()), use == "verify");
    launch.subscribers.add(*check);
    sim::LoadStoreHooks::of(launch).checks.push_back(check.get());
    running_[&launch] = {std::move(check), address};

    if (surveyed_.insert(launch.program->serial).second)
      for (const std::string &what : blindSpotsOf(*launch.program, extended_)) reportUnchecked(what);
  }

  std::vector<Finding> kernelEnded(Launch &launch) override {
    const Running running = std::move(running_.extract(&launch).mapped());
    freeTables_.push_back(running.table);
    if (running.check->metUnknownPointers()) reportUnchecked("accesses through pointers of unknown origin");
    return findings_.ofKernel(launch, *running.check);
  }

private:
  struct Running {
    std::unique_ptr<BoundsCheck> check;
    sim::PhysicalAddress table;
  };

  /// Each GPU of the device has a copy. Its L2 forgets the old entry, and an encryption engine renews its line.
  void writeEntry(unsigned device, sim::PhysicalAddress address) {
    for (unsigned gpu = device; system_.timing && gpu < device + system_.gpusPerDevice(); ++gpu)
      system_.gpu(gpu).memory().overwritten(address, RegionBoundsTable::entryBytes);
  }

  /// The entry stands for one that was written before the launch, so only a line that has not been read is renewed.
  void enterLate(unsigned device, RegionBoundsTable &table, sim::ptx::Identity pointers, Bounds bounds) {
    const BufferId id = drawId(table);
    if (!table.hasEntryNear(id, sim::lineBytes)) writeEntry(device, table.addressOf(id));
    enter(table, id, pointers, bounds);
  }

  /// The live objects that the kernel has pointers to from its start, in address order.
  std::vector<const MemoryObject *> reachableObjects(const Launch &launch) const {
    const sim::AddressSpace &memory = system_.memory;
    std::vector<const MemoryObject *> objects;
    const auto add = [&](const MemoryObject *object) {
      // The paper's entries have 32 bits for a size.
      if (object && object->live && (extended_ || object->size <= UINT32_MAX)) objects.push_back(object);
    };

    for (const sim::ptx::Origin &origin : launch.program->origins) {
      const Referent referent = sim::ptx::referentOf(identityOf(origin, launch, memory));
      if (referent.kind == Referent::Piece) add(&memory.object(memory.pieces[referent.piece()].parent));
      if (referent.kind == Referent::Object && !referent.isNone()) add(&memory.object(referent.index));
    }

    for (const sim::ptx::ArgumentArray &array : launch.argumentArrays)
      if (array.parent != 0) add(&memory.object(array.parent));
    if (launch.heap != 0 && launch.program->loadsPointers) add(&memory.object(launch.heap));

    std::ranges::sort(objects, {}, &MemoryObject::base);
    objects.erase(std::ranges::unique(objects).begin(), objects.end());
    return objects;
  }

  /// One that is free, for as long as there are any.
  BufferId drawId(const RegionBoundsTable &table) {
    BufferId id = random_() % idCount;
    while (table.has(id) && !table.isFull()) id = random_() % idCount;
    return id;
  }

  /// When IDs run out, objects share them (section 6.3 of the paper).
  void enter(RegionBoundsTable &table, BufferId id, sim::ptx::Identity pointers, Bounds bounds) {
    if (table.has(id)) {
      table.share(pointers, id, bounds);
      ++system_.counters[mergedObjects];
    } else {
      table.set(id, bounds);
      table.tag(pointers, table.tagFor(id));
    }
  }

  void fill(RegionBoundsTable &table, const Launch &launch) {
    // A size needs addresses of the form base plus offset, which only the compiler can promise.
    const bool bySize = system_.configuration[sizeTags] && prover_.tracesAll(*launch.program);
    for (const MemoryObject *object : reachableObjects(launch)) {
      const sim::ptx::Identity pointers = sim::ptx::identityOf(Referent{Referent::Object, object->id});
      if (bySize)
        table.tag(pointers, RegionBoundsTable::tagForSize(object->size), object->base, object->readOnly);
      else
        enter(table, drawId(table), pointers, {object->base, object->size, true, object->readOnly});
    }
  }

  sim::System &system_;
  const bool extended_;
  std::mt19937_64 random_; ///< From --seed: real keys would be secret, but runs must repeat.
  std::vector<sim::PhysicalAddress> freeTables_; ///< A reserved address is so on every GPU.
  std::vector<BoundsCache> caches_;              ///< Of all GPUs' SMs.
  Prover prover_;
  Findings findings_;
  std::map<const Launch *, Running> running_;
  std::set<uint64_t> surveyed_; ///< The programs whose blind spots have been reported.
  uint64_t launches_ = 0;
};

const ProtectionRegistration registration({
    .name = "gpushield",
    .group = "bounds",
    .help = "Checks each access against the bounds of its pointer's own buffer or array",
    .passes = "bounds",
    .tracksPointers = true,
    .create = [](sim::System &system) -> std::unique_ptr<Protection> {
      return std::make_unique<GpuShield>(system);
    },
});

} // namespace
} // namespace parapet::driver
