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
    const std::string name = normalised(text);
    const bool isPath = name.find_first_of("./") != std::string::npos;
    return isPath ? std::filesystem::absolute(text).string() : name;
  }
  std::string range() const override { return "none, or a machine that is a CPU"; }
};

const MachineOption host("host", "The CPU that times a GPU program's host code, on the same clock.");

/// The host's machine, with what the run changes. The run's DRAM is the GPUs'.
Configuration hostConfiguration(const Configuration &run) {
  Configuration result = loadMachine(run[host]);
  if (Cpu::wanted(run))
    throw ConfigurationError("the machine " + run.machine + " is a CPU, and takes no host");
  if (!Cpu::wanted(result))
    throw ConfigurationError("host takes a machine that is a CPU, and " + run[host] + " is a GPU");
  for (const auto &[name, option] : Option::all())
    if (run.valueOf(*option) != option->defaultValue && !name.starts_with("dram."))
      result.set(name, option->print(run.valueOf(*option)));
  result.protections = run.protections, result.functional = run.functional, result.seed = run.seed;
  return result;
}

} // namespace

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
