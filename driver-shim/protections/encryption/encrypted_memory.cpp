// bmt, sc128 and morphable: an encryption engine in front of each GPU's DRAM, with a key for each context.
#include "driver-shim/protection.h"
#include "sim/core/join.h"
#include "sim/gpu/gpu.h"
#include "sim/protections/crypto/verify.h"
#include "sim/protections/encryption/engine.h"

#include <cstring>

namespace parapet::driver {
namespace {

using namespace sim;
using namespace sim::encryption;

const SizeOption counterCacheSize("encryption.counter_cache.size", 16 * KiB, 128, GiB,
                                  "Bytes of counters on a GPU's chip.");
const SizeOption hashCacheSize("encryption.hash_cache.size", 16 * KiB, 0, GiB,
                               "Bytes of tree nodes on chip; with 0 they share the counter cache.");
const SizeOption macCacheSize("encryption.mac_cache.size", 0, 0, GiB,
                              "Bytes of MACs on chip; with 0 each MAC takes a sector of DRAM traffic.");
const IntegerOption cacheWays("encryption.cache_ways", 8, 1, 1024, "Associativity of those three caches.");
const IntegerOption
    cacheMisses("encryption.cache_misses", 0, 0, 1000000,
                "Misses that each of them may have under way; 0 for one for each of its lines.");
const IntegerOption aesCycles("encryption.aes_latency", 40, 0, 10000, "Cycles from a counter to its pad.");
const IntegerOption multiplyCycles("encryption.mac_latency", 8, 0, 10000,
                                   "Cycles from a line and its pad to its MAC.");
const IntegerOption writeBuffer("encryption.write_buffer", 128, 1, 65536,
                                "Write-backs that may be under way, for each DRAM channel.");
const ChoiceOption macTransfer("encryption.mac_transfer", {"sector", "line"},
                               "What DRAM moves for a MAC, without a MAC cache: 32 bytes, or 128.");
const ChoiceOption
    metadataChannel("encryption.metadata_channel", {"own", "data"},
                    "Whether a MAC, counter or node lies in the channel that its own address gives, or "
                    "in that of the data which needs it.");
const FlagOption idealCounters("encryption.ideal_counters", false, "Whether every counter is found on chip.");
const FlagOption idealMacs("encryption.ideal_macs", false, "Whether MACs cost no DRAM traffic.");

const EngineCounters counters("encryption");

class EncryptedMemory final : public Protection {
public:
  EncryptedMemory(System &system, std::string name, const CounterFormat &format, bool hashTree)
      : system_(system), name_(std::move(name)) {
    const Configuration &options = system.configuration;
    system.executesInStep |= options[crypto::verify];

    const EngineDesign design{
        .counters = &counters,
        .format = &format,
        .hashTree = hashTree,
        .protectedBytes = system.gpu(0).limits().memoryBytes,
        .metadata = PageTable::engineMemory,
        .counterCache = {options[counterCacheSize], options[cacheWays], options[cacheMisses],
                         counterCacheSize.name},
        .treeCache = {options[hashCacheSize], options[cacheWays], options[cacheMisses], hashCacheSize.name},
        .macCache = {options[macCacheSize], options[cacheWays], options[cacheMisses], macCacheSize.name},
        .macTransferBytes = options[macTransfer] == "line" ? lineBytes : sectorBytes,
        .movable = options[metadataChannel] == "data" ? PageTable::engineMemory : EngineDesign{}.movable,
        .idealCounters = options[idealCounters],
        .freeMacs = options[idealMacs] || std::ranges::count(options.protections, "synergy") != 0,
        .aesCycles = options[aesCycles],
        .multiplyCycles = options[multiplyCycles],
        .writeBuffer = unsigned(options[writeBuffer] * DramGeometry(options).channels)};

    for (unsigned device = 0; device < system.gpuCount(); ++device) {
      MemorySystem &memory = system.gpu(device).memory();
      memory.attach(engines_.emplace_back(system, design, memory, hooksFor(device)));
    }
    system.pages.onNewFrame.emplace_back(std::bind_front(&EncryptedMemory::frameTaken, this));
  }

  void read(VirtualAddress start, uint64_t bytes) override {
    if (!system_.timing) return;

    system_.pages.forEachPage(start, bytes, [&](uint64_t page, uint64_t offset, uint64_t piece) {
      if (const PageTable::Mapping *mapping = system_.pages.find(page);
          mapping && mapping->device < engines_.size())
        engines_[mapping->device].copiedOut(mapping->frame + offset, piece);
    });
  }

  void beforeKernel(unsigned /*device*/, sim::ptx::Launch & /*launch*/, const Done &done) override {
    settle(done);
  }
  void afterTransfer(unsigned /*device*/, const Transfer & /*transfer*/, const Done &done) override {
    settle(done);
  }

private:
  void settle(const Done &done) {
    const Join join(done);
    for (Engine &engine : engines_) engine.settle(join.add());
  }

  /// 0 for memory that no page maps.
  VirtualAddress virtualAddressOf(unsigned device, PhysicalAddress address) const {
    const VirtualAddress page = system_.pages.frameAt(device, address).page;
    return page.value == 0 ? page : page + address.value % system_.pages.pageBytes();
  }

  EngineHooks hooksFor(unsigned device) {
    return {.engine = device,
            .ownerOf =
                [=, this](PhysicalAddress line) {
                  return EngineHooks::Owner{system_.pages.frameAt(device, line).context, line.value};
                },
            .plaintext =
                [=, this](PhysicalAddress line, std::span<std::byte> bytes) {
                  if (line >= PageTable::hiddenMemory)
                    system_.driverMemory.read(line, bytes);
                  else if (const std::byte *host =
                               system_.memory.host(virtualAddressOf(device, line), bytes.size()))
                    std::memcpy(bytes.data(), host, bytes.size());
                },
            .alarm = std::bind_front(&EncryptedMemory::raise, this, device)};
  }

  void raise(unsigned device, const Alarm &alarm) {
    Finding violation{.protection = name_,
                      .kind = alarm.kind,
                      .bytes = lineBytes,
                      .address = virtualAddressOf(device, alarm.address),
                      .detail = alarm.detail};
    if (const MemoryObject *object = system_.memory.owner(violation.address)) violation.object = *object;
    if (const std::string name = system_.driverMemory.nameAt(alarm.address); !name.empty())
      violation.detail += ", in " + name;
    report(violation);
  }

  /// Variables, and managed memory that starts on the GPU, get their first contents with their frame.
  void frameTaken(const PageTable::Mapping &mapping, bool newOwner) {
    MemoryEngine &engine = *system_.gpu(mapping.device).memory().engine();
    const uint64_t bytes = system_.pages.pageBytes();
    if (newOwner) engine.scrub(mapping.frame, bytes);

    const VirtualAddress page = virtualAddressOf(mapping.device, mapping.frame);
    const VirtualAddress end = page + bytes;
    const bool startsHere =
        !system_.pages.spansProcessors() && !system_.pages.find(system_.pages.pageOf(page));
    for (VirtualAddress from = page; from < end;) {
      const MemoryObject *object = system_.memory.firstIn(from, end - from);
      if (!object) break;

      const VirtualAddress first = std::max(from, object->base);
      from = std::min(end, object->base + std::max<uint64_t>(object->size, 1));
      const bool hasContents = object->placement == Placement::Device ? !object->name.empty() : startsHere;
      if (hasContents) engine.overwritten(mapping.frame + (first - page), from - first);
    }
  }

  System &system_;
  std::string name_;
  std::deque<Engine> engines_;
};

std::optional<Warning> review(const Configuration &configuration, const CounterTotals &totals) {
  return warningIf("fault-not-injected", Attacker::missedAttack(configuration, counters, totals));
}

const ProtectionRegistration bmt({
    .name = "bmt",
    .group = "gpu-memory",
    .help = "Encrypted memory: split counters under a Bonsai Merkle tree of hashes",
    .counters = "encryption",
    .create = [](System &system) -> std::unique_ptr<Protection> {
      return std::make_unique<EncryptedMemory>(system, "bmt", splitCounters(), true);
    },
    .review = review,
});

const ProtectionRegistration sc128({
    .name = "sc128",
    .group = "gpu-memory",
    .help = "Encrypted memory: 128 split counters to a line, in the tree too",
    .counters = "encryption",
    .create = [](System &system) -> std::unique_ptr<Protection> {
      return std::make_unique<EncryptedMemory>(system, "sc128", splitCounters(), false);
    },
    .review = review,
});

const ProtectionRegistration morphable({
    .name = "morphable",
    .group = "gpu-memory",
    .help = "Encrypted memory: 256 counters to a line, in a format that follows their use",
    .counters = "encryption",
    .create = [](System &system) -> std::unique_ptr<Protection> {
      return std::make_unique<EncryptedMemory>(system, "morphable", morphableCounters(), false);
    },
    .review = review,
});

const ProtectionRegistration synergy({.name = "synergy",
                                      .group = "synergy",
                                      .help = "Carries each MAC with its line, in the ECC bits",
                                      .addsTo = "gpu-memory"});

} // namespace
} // namespace parapet::driver
