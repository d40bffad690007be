// GhostLeg and its baselines: each launch gets a shaper for its loads' requests, and its secrets resolved.
#include "driver-shim/protection.h"
#include "driver-shim/secrets/secret_buffers.h"
#include "sim/core/error.h"
#include "sim/core/text.h"
#include "sim/protections/coalescing/exact_taint.h"
#include "sim/protections/coalescing/secure_bits.h"
#include "sim/protections/coalescing/shaper.h"

namespace parapet::driver {
namespace {

using namespace sim::coalescing;
using sim::ptx::Launch;

const sim::FlagOption audits("ghostleg.audit", false,
                             "Under ghostleg-key, whether to follow the marked secrets exactly, and report a "
                             "load that they reach unpadded. It is slow.");
const sim::ProtectionOption auditNeedsCoalescing(audits, {"coalescing"});
const sim::Counter
    secretLaunches("coalescing.secret_launches",
                   "Under ghostleg-key, launches of kernels that could reach a marked secret.");
const sim::Counter taintedLoads("coalescing.audited_loads",
                                "Warp loads whose address ghostleg.audit found to hold a secret.");

class Coalescing final : public Protection, sim::ptx::RegisterMetadata {
public:
  Coalescing(sim::System &system, Scheme scheme)
      : system_(system), scheme_(scheme), prototype_(system, system.memory, scheme), secrets_(system.memory) {
    if (!system.configuration[audits]) return;
    if (scheme != Scheme::GhostLegKey || system.configuration.functional)
      throw sim::ConfigurationError("ghostleg.audit needs ghostleg-key, and a timed run");
    exact_ = std::make_unique<ExactTaint>();
  }

  const RegisterMetadata *registerMetadata() const override {
    return system_.configuration.functional ? nullptr : this;
  }
  void instrument(sim::ptx::RoutineBuilder &builder) const override {
    addSecureBits(builder, scheme_ == Scheme::GhostLegKey);
    if (exact_) exact_->instrument(builder);
  }

  void kernelStarting(unsigned /*device*/, Launch &launch) override {
    Shaper &shaper = shapers_.emplace(&launch, prototype_).first->second;
    shaper.drawSubwarps(system_.configuration.seed ^ ++launches_ << 24 ^ uint64_t{launch.replay} << 44);
    launch.shaper = &shaper;
    SecretBuffers::Resolved resolved = secrets_.launching(launch);
    launch.secretInputs = resolved.condition;
    if (scheme_ == Scheme::GhostLegKey) system_.counters[secretLaunches] += resolved.hasSecret;
    if (!exact_) return;
    for (const sim::ObjectId id : resolved.marked)
      exact_->set(system_.memory.object(id).base, system_.memory.object(id).size, true);
    exact_->taintedParameters[&launch] = std::move(resolved.parameterBytes);
  }

  std::vector<Violation> kernelEnded(Launch &launch) override {
    shapers_.erase(&launch);
    launch.shaper = nullptr;
    std::vector<Violation> violations;
    if (!exact_) return violations;
    exact_->taintedParameters.erase(&launch);
    const ExactTaint::Tally tally = exact_->takeTally();
    system_.counters[taintedLoads] += tally.taintedLoads;
    for (const sim::ptx::Provenance *where : tally.unpadded)
      violations.push_back({.protection = "ghostleg-key",
                            .kind = "unpadded-secret",
                            .kernel = sim::readableName(launch.program->name()),
                            .source = sourceOf(*where),
                            .location = describeLocation(*where),
                            .block = {0, 0, 0},
                            .thread = {0, 0, 0},
                            .detail = "a load's address held a secret, but had no secure bit"});
    return violations;
  }

  void written(sim::VirtualAddress start, uint64_t bytes, sim::VirtualAddress source) override {
    secrets_.written(start, bytes, source);
    if (exact_) source.value != 0 ? exact_->copy(start, source, bytes) : exact_->set(start, bytes, false);
  }
  void releasing(const sim::MemoryObject &object) override { secrets_.releasing(object); }

private:
  sim::System &system_;
  Scheme scheme_;
  Shaper prototype_;
  std::map<const Launch *, Shaper> shapers_;
  SecretBuffers secrets_;
  std::unique_ptr<ExactTaint> exact_;
  uint64_t launches_ = 0;
};

std::optional<Warning> reviewMarks(const sim::Configuration & /*configuration*/,
                                   const sim::CounterTotals &totals) {
  if (totals(secretLaunches) != 0) return std::nullopt;
  return Warning{"no-secret",
                 "no kernel had a marked secret, so ghostleg-key protected nothing. Mark one with "
                 "PARAPET_SECRET, and build with -fparapet=secrets"};
}

template <Scheme Chosen> ProtectionInfo describe(const char *name, const char *help) {
  return {.name = name,
          .group = "coalescing",
          .help = help,
          .passes = Chosen == Scheme::GhostLegKey ? "secrets" : "",
          .counters = "coalescing",
          .create = [](sim::System &system) -> std::unique_ptr<Protection> {
            return std::make_unique<Coalescing>(system, Chosen);
          },
          .review = Chosen == Scheme::GhostLegKey ? reviewMarks : nullptr};
}

const ProtectionRegistration registrations[] = {
    ProtectionRegistration(
        describe<Scheme::GhostLegNd>("ghostleg-nd", "Pads each load whose address comes from another load")),
    ProtectionRegistration(describe<Scheme::GhostLegKey>(
        "ghostleg-key", "Pads each load whose address comes from a marked secret")),
    ProtectionRegistration(
        describe<Scheme::BCoal>("bcoal", "Pads every load to one of a few numbers of requests")),
    ProtectionRegistration(
        describe<Scheme::RCoal>("rcoal", "Coalesces loads in random subwarps, and serves them from DRAM")),
    ProtectionRegistration(describe<Scheme::RCoalCache>("rcoal-cache", "The same, but through the caches")),
};

} // namespace
} // namespace parapet::driver
