#include "driver-shim/secrets/replayer.h"

#include "driver-shim/lifetime.h"
#include "driver-shim/report/protocol.h"
#include "sim/core/error.h"
#include "sim/core/host_cores.h"
#include "sim/core/text.h"

#include <fcntl.h>
#include <fstream>
#include <nlohmann/json.hpp>
#include <random>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

namespace parapet::driver {

std::unique_ptr<Replayer> Replayer::ifAsked(sim::System &system, const std::string &folder) {
  uint64_t samples = 0;
  if (folder.empty() || !(std::ifstream(folder + "/" + replayRequestFile) >> samples)) return nullptr;
  return std::make_unique<Replayer>(system, folder, samples);
}

Replayer::Replayer(sim::System &system, std::string folder, uint64_t samples)
    : system_(system), folder_(std::move(folder)), samples_(samples), secrets_(system.memory) {}

void Replayer::findLines(const sim::ptx::Program &program) {
  lines_.clear(), lineOf_.clear();
  std::map<Line, size_t> indices;
  for (const sim::ptx::Routine &routine : program.routines)
    for (const sim::ptx::Provenance &provenance : routine.provenance) {
      const sim::ptx::SourceLocation source = sourceOf(provenance);
      const auto [entry, added] = indices.try_emplace({source.file, source.line}, lines_.size());
      if (added) lines_.push_back(entry->first);
      lineOf_.push_back(entry->second);
    }
}

void Replayer::kernelStarting(unsigned /*device*/, sim::ptx::Launch &launch) {
  const SecretBuffers::Resolved secrets = secrets_.launching(launch);
  if ((secrets.inputs.empty() && secrets.parameterBytes.empty()) || !system_.timing ||
      !repeated_.insert(launch.program->name()).second)
    return;
  findLines(*launch.program);
  const size_t bytes = samples_ * (1 + lines_.size()) * sizeof *rows_;
  void *shared = mmap(nullptr, bytes, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) throw sim::Unsupported("there is no memory for that many samples");
  rows_ = static_cast<uint64_t *>(shared);

  std::deque<pid_t> forks;
  for (uint64_t sample = 0; sample < samples_ || !forks.empty();) {
    endIfInterrupted();
    if (sample < samples_ && forks.size() < sim::usableCores()) {
      if (forks.emplace_back(fork()) == 0) return becomeRepeat(launch, secrets, sample);
      ++sample;
    } else {
      while (forks.front() > 0 && waitpid(forks.front(), nullptr, 0) < 0 && errno == EINTR) continue;
      forks.pop_front();
    }
  }
  report(launch, secrets);
  munmap(shared, bytes);
}

/// Odd samples have random secrets.
void Replayer::becomeRepeat(sim::ptx::Launch &launch, const SecretBuffers::Resolved &secrets,
                            uint64_t sample) {
  dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
  launch.replay = sample + 1;
  if (sample % 2 == 0) return;
  std::mt19937_64 random(system_.configuration.seed ^ sample << 32);
  for (const uint64_t offset : secrets.parameterBytes) launch.parameters[offset] = std::byte(random());
  for (const sim::ObjectId id : secrets.inputs) {
    const sim::MemoryObject &object = system_.memory.object(id);
    std::generate_n(system_.memory.host(object.base, object.size), object.size,
                    [&] { return std::byte(random()); });
  }
}

std::vector<Violation> Replayer::kernelEnded(sim::ptx::Launch &launch) {
  if (launch.replay == 0) return {};
  uint64_t *row = rowOf(launch.replay - 1);
  row[0] = launch.fault ? 0 : launch.finishedAt - launch.startedAt;
  for (size_t i = 0; i < launch.sites.size(); ++i) row[1 + lineOf_[i]] += launch.sites[i].requests;
  endAtOnce(0);
}

void Replayer::report(const sim::ptx::Launch &launch, const SecretBuffers::Resolved &secrets) const {
  const auto column = [&](size_t index) {
    std::array<std::vector<uint64_t>, 2> values;
    for (uint64_t sample = 0; sample < samples_; ++sample)
      if (rowOf(sample)[0] != 0) values[sample % 2].push_back(rowOf(sample)[index]);
    return nlohmann::json{{"fixed", values[0]}, {"random", values[1]}};
  };
  uint64_t bytes = secrets.parameterBytes.size();
  for (const sim::ObjectId id : secrets.inputs) bytes += system_.memory.object(id).size;
  nlohmann::json lines = nlohmann::json::array();
  for (size_t i = 0; i < lines_.size(); ++i)
    lines.push_back({{"file", lines_[i].first}, {"line", lines_[i].second}, {"requests", column(1 + i)}});
  std::ofstream(folder_ + "/" + replayResultsFile, std::ios::app)
      << toText({{"kernel", sim::readableName(launch.program->name())},
                 {"secret_bytes", bytes},
                 {"cycles", column(0)},
                 {"lines", lines}}) +
             "\n";
}

} // namespace parapet::driver
