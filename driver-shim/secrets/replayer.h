// For `parapet leak`: follows the secrets through the program's kernels, and tests the launches that reach one.
#pragma once

#include "driver-shim/protection.h"
#include "driver-shim/secrets/launch_test.h"
#include "sim/secrets/exact_taint.h"

namespace parapet::driver {

/// Each repeat is a fork of the process, which ends with its kernel. It must be the first protection to hear of one.
class Replayer final : public Protection, sim::ptx::Instrumenter {
public:
  /// Null unless the session's folder asks for it (driver-shim/report/protocol.h).
  static std::unique_ptr<Replayer> ifAsked(sim::System &system, const std::string &folder);
  Replayer(sim::System &system, std::string folder, uint64_t samples);

  void imageCreated(sim::ptx::Image &image) override { image.addInstrumenter(*this); }
  void instrument(sim::ptx::RoutineBuilder &builder) override;

  /// It returns in each fork too.
  void kernelStarting(unsigned device, sim::ptx::Launch &launch) override;
  std::vector<Finding> kernelEnded(sim::ptx::Launch &launch) override;

  void written(sim::VirtualAddress start, uint64_t bytes, sim::VirtualAddress source) override {
    secrets_.written(start, bytes, source);
  }
  void downloaded(sim::VirtualAddress start, uint64_t bytes) override { secrets_.downloaded(start, bytes); }
  void uploaded(sim::VirtualAddress start, uint64_t bytes) override { secrets_.uploaded(start, bytes); }
  void releasing(const sim::MemoryObject &object) override { secrets_.releasing(object); }

private:
  /// What has been tested of one kernel.
  struct History {
    uint64_t launches = 0, tests = 0;
    /// The instructions that have read a secret input, or been decided by a secret.
    std::set<uint32_t> reached;
    std::set<uint64_t> shapes; ///< The digests of the tested launches' dimensions and parameters.
    bool hasLeaked = false;
  };

  static bool deservesTest(const sim::ptx::Launch &launch, const Baseline &baseline, History &history);
  [[noreturn]] void saveBaseline(const sim::ptx::Launch &launch) const;
  void report(const sim::ptx::Launch &launch, const History &history, nlohmann::json findings) const;

  sim::System &system_;
  std::string folder_;
  std::string baselineFile_;
  uint64_t samples_;
  SecretMemory secrets_;
  sim::secrets::ExactTaint taint_;
  sim::secrets::Recorder recorder_;
  std::map<uint64_t, History> histories_; ///< By Program::serial.
  std::optional<LaunchTest> test_;
};

} // namespace parapet::driver
