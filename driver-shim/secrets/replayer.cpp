#include "driver-shim/secrets/replayer.h"

#include "driver-shim/lifetime.h"
#include "driver-shim/report/protocol.h"
#include "driver-shim/secrets/repeat.h"
#include "sim/core/digest.h"
#include "sim/core/text.h"
#include "sim/ptx/exec/source_location.h"

#include <fstream>
#include <nlohmann/json.hpp>
#include <unistd.h>

namespace parapet::driver {
namespace {

using nlohmann::json;
using sim::ptx::Launch;

/// The number of the repeat that records the baseline.
constexpr uint32_t baselineRepeat = 1;

uint64_t shapeOf(const Launch &launch) {
  return sim::digest(sim::digest(launch.grid.volume(), launch.block.volume() << 32), launch.parameters);
}

} // namespace

const sim::Slot<uint32_t> repeatSlot;

std::unique_ptr<Replayer> Replayer::ifAsked(sim::System &system, const std::string &folder) {
  uint64_t samples = 0;
  if (folder.empty() || !(std::ifstream(folder + "/" + replayRequestFile) >> samples)) return nullptr;
  return std::make_unique<Replayer>(system, folder, samples);
}

Replayer::Replayer(sim::System &system, std::string folder, uint64_t samples)
    : system_(system), folder_(std::move(folder)), samples_(samples), secrets_(system.memory),
      taint_(secrets_.bytes, /*marksOrigins=*/true) {}

void Replayer::instrument(sim::ptx::RoutineBuilder &builder) {
  sim::secrets::ShadowRegisters taints = taint_.instrument(builder);
  recorder_.instrument(builder, taints);
}

void Replayer::kernelStarting(unsigned /*device*/, Launch &launch) {
  const abi::KernelSecrets *summary = sim::secrets::summaryOf(*launch.program);
  const bool hasMarks = summary && summary->hasMarks;
  const LaunchInputs inputs(system_.memory, launch);
  secrets_.kernelStarting();
  taint_.kernelStarting(launch, inputs.applyMarks(secrets_));
  if (!hasMarks && !secrets_.hasSecrets()) return;

  baselineFile_ = folder_ + "/baseline-" + std::to_string(getpid());
  if (forkEach(1, [] { return true; })) {
    repeatSlot.of(launch) = baselineRepeat;
    taint_.watchInputsOf(launch);
    recorder_.start(launch, nullptr, {});
    return;
  }

  History &history = histories_[launch.program->serial];
  ++history.launches;
  std::optional<Baseline> baseline = Baseline::take(baselineFile_);
  if (!baseline) {
    report(launch, history, {{"untested", "it does not end unless other work runs beside it"}});
    return;
  }
  if (!baseline->fault.empty() && (hasMarks || baseline->reachedSecret())) {
    report(launch, history, {{"untested", baseline->fault}});
    return;
  }

  if (!baseline->reachedSecret()) {
    if (hasMarks) report(launch, history, {{"reached", false}});
    return;
  }
  if (!deservesTest(launch, *baseline, history)) {
    report(launch, history, {{"reached", true}});
    return;
  }

  test_.emplace(system_, launch, inputs, std::move(*baseline), samples_);
  test_->repeat(recorder_);
  if (repeatOf(launch) != 0) return;

  json findings = test_->report();
  test_.reset();
  history.hasLeaked |=
      std::ranges::any_of(findings["lines"], [](const json &line) { return line["verdict"] == "leaks"; });
  report(launch, history, std::move(findings));
}

/// A launch in which a secret decides nothing takes the same time for every secret, so one test of such code is enough.
bool Replayer::deservesTest(const Launch &launch, const Baseline &baseline, History &history) {
  constexpr uint64_t testsOfOneShape = 2;
  constexpr uint64_t mostTestsOfKnownCode = 16;
  const size_t known = history.reached.size();
  bool decides = false;
  for (const Baseline::Input &input : baseline.inputs) history.reached.insert(input.instruction);
  for (uint32_t i = 0; i < baseline.recording.instructions.size(); ++i)
    if (baseline.recording.instructions[i].sawSecret) {
      history.reached.insert(~i); // Complemented, to keep it apart from the same instruction as a reader.
      decides = true;
    }

  const bool reachesMore = history.tests == 0 || history.reached.size() != known;
  const bool isNewShape =
      history.tests < mostTestsOfKnownCode && history.shapes.insert(shapeOf(launch)).second;
  const bool deserves =
      reachesMore || (decides && !history.hasLeaked && (isNewShape || history.tests < testsOfOneShape));
  if (deserves) ++history.tests;
  return deserves;
}

std::vector<Finding> Replayer::kernelEnded(Launch &launch) {
  if (repeatOf(launch) == baselineRepeat) saveBaseline(launch);
  if (repeatOf(launch) != 0) {
    test_->repeatEnded(recorder_.recording());
    endAtOnce(0);
  }

  taint_.kernelEnded(launch);
  secrets_.kernelEnded();
  return {};
}

void Replayer::saveBaseline(const Launch &launch) const {
  Baseline baseline{.recording = recorder_.recording(), .warpInstructions = launch.warpInstructions};
  for (const auto &[instruction, bytes] : taint_.inputsOf(launch))
    for (const sim::secrets::ByteRun &run : bytes.runsIn()) baseline.inputs.push_back({instruction, run});
  std::ranges::sort(baseline.inputs, {}, [](const Baseline::Input &input) { return input.run.start; });

  if (launch.fault)
    baseline.fault = "with its secret as given, it stops" +
                     (launch.fault->where ? " at " + describeLocation(*launch.fault->where) : std::string());
  baseline.save(baselineFile_);
  endAtOnce(0);
}

void Replayer::report(const Launch &launch, const History &history, json findings) const {
  findings["symbol"] = launch.program->name();
  findings["kernel"] = sim::readableName(launch.program->name());
  findings["launch"] = history.launches;
  std::ofstream(folder_ + "/" + replayResultsFile + "-" + std::to_string(getpid()), std::ios::app)
      << toText(findings) + "\n";
}

} // namespace parapet::driver
