#include "driver-shim/secrets/launch_test.h"

#include "driver-shim/secrets/repeat.h"
#include "sim/ptx/exec/source_location.h"

namespace parapet::driver {
namespace {

using nlohmann::json;

/// A repeat that takes this much longer than the baseline is stopped. Its time has depended on the secret by then.
uint64_t instructionLimitFor(const Baseline &baseline) { return 16 * baseline.warpInstructions + 200000; }

} // namespace

LaunchTest::LaunchTest(sim::System &system, sim::ptx::Launch &launch, const LaunchInputs &inputs,
                       Baseline baseline, uint64_t samples)
    : system_(system), launch_(launch), baseline_(std::move(baseline)), fixed_(samples - samples / 2),
      random_(samples / 2), lines_(*launch.program, sim::secrets::summaryOf(*launch.program)),
      secret_(system.memory, launch, baseline_), chosen_(choose(inputs)), secrets_(describeSecrets(inputs)),
      differences_(lines_, baseline_.recording), shared_((samples + chosen_.size()) * sizeof(Sample)),
      endless_(sizeof(std::atomic<uint64_t>)), samples_(shared_.as<Sample>()) {}

/// Comparisons at the lines that the pass has warned of come first.
std::vector<Variation> LaunchTest::choose(const LaunchInputs &inputs) const {
  using Kind = KernelLines::Kind;
  std::vector<sim::secrets::Comparison> comparisons;
  const bool decidesAny =
      std::ranges::any_of(baseline_.recording.instructions, &sim::secrets::InstructionTrace::sawSecret);
  for (const bool isWarned : {true, false})
    for (const sim::secrets::Comparison &each : baseline_.recording.comparisons)
      if (decidesAny &&
          (lines_.warningAt(lines_.indexOf(each.instruction), Kind::Branch) != nullptr) == isWarned)
        comparisons.push_back(each);

  constexpr size_t mostGuesses = 8;
  std::vector<std::span<const std::byte>> guesses;
  for (const uint64_t pointer : inputs.pointers())
    if (const sim::MemoryObject *object = system_.memory.find({pointer});
        object && guesses.size() < mostGuesses) {
      const uint64_t bytes = object->base.value + object->size - pointer;
      guesses.emplace_back(system_.memory.host({pointer}, bytes), bytes);
    }
  return chooseVariations(secret_.read(), comparisons, guesses);
}

/// Bytes that have no mark in this kernel are named by the way in which it reads them.
json LaunchTest::describeSecrets(const LaunchInputs &inputs) const {
  std::map<uint64_t, const LaunchInputs::NamedRun *> byEnd;
  for (const LaunchInputs::NamedRun &marked : inputs.marked()) byEnd.emplace(marked.run.end(), &marked);
  const abi::KernelSecrets *summary = sim::secrets::summaryOf(*launch_.program);

  const auto nameOf = [&](const Baseline::Input &input) -> std::pair<std::string, std::string> {
    const auto marked = byEnd.upper_bound(input.run.start);
    if (marked != byEnd.end() && marked->second->run.start <= input.run.start)
      return {std::string(marked->second->name), "marked"};

    const sim::ptx::Provenance &reader = lines_.provenanceOf(input.instruction);
    const abi::Site *site = siteOf(reader);
    const abi::SecretMark *mark = site && summary ? summary->markAt(reader.source.line) : nullptr;
    if (mark && !mark->source.empty()) return {mark->source, "marked"};
    return {site && !site->originName.empty() ? site->originName : describeLocation(reader), "read"};
  };

  std::map<std::pair<std::string, std::string>, uint64_t> sizes;
  for (const Baseline::Input &input : baseline_.inputs) sizes[nameOf(input)] += input.run.bytes;
  for (const auto &[name, bytes] : baseline_.recording.markedValues) sizes[{name, "assigned"}] += bytes;

  json secrets = json::array();
  for (const auto &[key, bytes] : sizes)
    secrets.push_back({{"name", key.first}, {"how", key.second}, {"bytes", bytes}});
  return secrets;
}

std::string_view LaunchTest::classOf(uint64_t sample) const {
  if (sample < fixed_) return "fixed";
  return sample < fixed_ + random_ ? "random" : "chosen";
}

void LaunchTest::repeat(sim::secrets::Recorder &recorder) {
  constexpr uint64_t mostEndless = 8;
  const auto wantsMore = [&] { return endless_.as<std::atomic<uint64_t>>().front() < mostEndless; };

  // The fixed ones end before the others start, since they tell which differences are chance.
  std::optional<uint64_t> sample = forkEach(fixed_, wantsMore);
  if (!sample) {
    sample = forkEach(samples_.size() - fixed_, wantsMore);
    if (!sample) return;
    *sample += fixed_;
  }

  own_ = *sample;
  samples_[own_].outcome = Outcome::Lost;
  repeatSlot.of(launch_) = own_ + 2; // 0 is the program's own launch, and 1 is the baseline.
  launch_.instructionLimit = instructionLimitFor(baseline_);

  Variation variation;
  if (own_ >= fixed_) {
    variation = own_ < fixed_ + random_ ? randomVariation(system_.configuration.seed, own_)
                                        : chosen_[own_ - fixed_ - random_];
    std::vector<std::byte> bytes = secret_.read();
    variation.ofBytes(bytes);
    secret_.write(bytes);
  }
  recorder.start(launch_, &baseline_.recording, variation.ofValue);
}

void LaunchTest::repeatEnded(const sim::secrets::Recording &recording) {
  using enum sim::ptx::Fault::Kind;
  const std::optional<sim::ptx::Fault> &fault = launch_.fault;
  const bool isEndless =
      fault && (fault->kind == Deadlock || fault->message.starts_with(sim::ptx::kernelLimitMessage));

  Outcome outcome = Outcome::Ended;
  if (isEndless)
    outcome = Outcome::Endless;
  else if (fault)
    outcome = Outcome::Faulted;
  samples_[own_] = {launch_.finishedAt - launch_.startedAt, outcome};
  if (isEndless) ++endless_.as<std::atomic<uint64_t>>().front();

  if (fault && !isEndless) return;
  if (own_ < fixed_)
    differences_.addSameSecret(recording);
  else
    differences_.addOtherSecret(recording);
}

json LaunchTest::report() const {
  json cycles{{"fixed", json::array()}, {"random", json::array()}, {"chosen", json::array()}};
  std::map<Outcome, uint64_t> outcomes;
  for (uint64_t i = 0; i < samples_.size(); ++i) {
    ++outcomes[samples_[i].outcome];
    if (samples_[i].outcome == Outcome::Ended) cycles[std::string(classOf(i))].push_back(samples_[i].cycles);
  }

  return {{"secrets", secrets_},
          {"samples", std::move(cycles)},
          {"faulted", outcomes[Outcome::Faulted]},
          {"stopped", outcomes[Outcome::Endless]},
          {"lost", outcomes[Outcome::Lost]},
          {"lines", differences_.report()}};
}

} // namespace parapet::driver
