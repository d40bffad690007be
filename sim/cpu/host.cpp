#include "sim/cpu/host.h"

#include "sim/core/error.h"
#include "sim/core/text.h"
#include "sim/machines/machine.h"

#include <filesystem>

namespace parapet::sim::cpu {
namespace {

class MachineOption : public Option {
public:
  using Value = std::string;
  MachineOption(std::string name, std::string help) : Option(std::move(name), "none", std::move(help)) {}

  /// A path becomes absolute, since the program may start in another folder.
  OptionValue parse(std::string_view text) const override {
    return isMachineFile(text) ? std::filesystem::absolute(text).string() : normalised(text);
  }
  std::string range() const override { return "none, or a machine that is a CPU"; }
};

const MachineOption host("host", "The CPU that times a GPU program's host code, on the same clock.");

Configuration loadHost(const Configuration &run) {
  Configuration result = loadMachine(run[host]);
  if (Cpu::wanted(run))
    throw ConfigurationError("the machine " + run.machine + " is a CPU, and takes no host");
  if (!Cpu::wanted(result))
    throw ConfigurationError("host takes a machine that is a CPU, and " + run[host] + " is a GPU");
  return result;
}

/// Each side has DRAM of its own. All other options have one value for both.
bool isShared(const std::string &name) { return !name.starts_with("dram.") && name != "cpu.enabled"; }

Configuration hostConfiguration(const Configuration &run) {
  Configuration result = loadHost(run);
  for (const auto &[name, option] : Option::all())
    if (isShared(name) && run.isSet(*option)) result.set(name, option->print(run.valueOf(*option)));

  result.protections = run.protections;
  result.functional = run.functional;
  result.seed = run.seed;
  return result;
}

} // namespace

void Host::addOptions(Configuration &run) {
  if (run[host] == "none") return;
  const Configuration own = loadHost(run);
  for (const auto &[name, option] : Option::all())
    if (isShared(name) && !run.isSet(*option)) run.set(name, option->print(own.valueOf(*option)));
}

std::unique_ptr<Host> Host::ifWanted(const Configuration &configuration, unsigned gpuMegahertz) {
  if (configuration[host] == "none") return nullptr;
  return std::make_unique<Host>(hostConfiguration(configuration), gpuMegahertz);
}

Host::Host(Configuration configuration, unsigned gpuMegahertz)
    : simulation(std::move(configuration)), cpu(simulation),
      clock_(Cpu::clockMegahertz(simulation.configuration), gpuMegahertz) {}

Cycle Host::pause() {
  cpu.takeCycles();
  return clock_.cycleAt(simulation.timeline.now());
}

void Host::resumeAt(Cycle cycle) { cpu.idleUntil(clock_.tickAt(cycle)); }

} // namespace parapet::sim::cpu
