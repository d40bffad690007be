// The GhostLeg paper's experiment: runs the victim, and attacks what it records.
#include "sim/core/error.h"
#include "tools/parapet/leak/key_recovery.h"
#include "tools/parapet/leak/leak.h"
#include "tools/parapet/numbers.h"
#include "tools/parapet/supervisor.h"

#include <cassert>
#include <fcntl.h>
#include <fmt/format.h>
#include <thread>
#include <unistd.h>

namespace parapet::tools {
namespace {

using AesKey = std::array<uint8_t, 16>;
using KeyRanks = std::array<long, 16>;
using PipeStream = std::unique_ptr<FILE, int (*)(FILE *)>;

/// The key comes first. It only scores the attack.
void readAesRecords(int descriptor, AesKey &key, KeyRecovery &attack) {
  const PipeStream records(fdopen(descriptor, "rb"), std::fclose);
  if (std::fread(&key, sizeof key, 1, records.get()) != 1) return;

  AesSample sample;
  while (std::fread(&sample, sizeof sample, 1, records.get()) == 1) attack.add(sample);
}

/// Gives the attack each sample as the program records it, and returns the run's results.
Results runVictim(const LeakRun &run, AesKey &key, KeyRecovery &attack) {
  std::array<int, 2> pipeEnds{};
  if (pipe2(pipeEnds.data(), O_CLOEXEC) != 0 || fcntl(pipeEnds[1], F_SETFD, 0) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make a pipe");

  std::vector<std::string> command = run.command;
  command.insert(command.end(),
                 {"--record", std::to_string(run.samples), fmt::format("/dev/fd/{}", pipeEnds[1])});
  const Program program(command);

  // In this order: our copy of the writing end must close before the reader is joined, or that would never end.
  const std::jthread reader([&] { readAesRecords(pipeEnds[0], key, attack); });
  const PipeStream writingEnd(fdopen(pipeEnds[1], "wb"), std::fclose);
  return supervise(program, run.configuration, run.session, run.files);
}

/// Each true byte's place among the guesses, from 1. A correlation of either sign will do, and a tie counts against.
KeyRanks ranksOf(const AesKey &key, const Correlations &correlations) {
  KeyRanks ranks{};
  for (size_t position = 0; position < key.size(); ++position) {
    const auto &guesses = correlations[position];
    const double ofTrueByte = std::abs(guesses[key[position]]);
    ranks[position] =
        std::ranges::count_if(guesses, [&](double each) { return std::abs(each) >= ofTrueByte; });
    assert(ranks[position] >= 1);
  }
  return ranks;
}

} // namespace

Results attackAes(const LeakRun &run) {
  const auto valueOf = [&](const char *option) {
    return std::get<uint64_t>(run.configuration.valueOf(*sim::Option::all().at(option)));
  };
  KeyRecovery attack(valueOf("lsu.coalescing_bytes"), valueOf("gpu.clock_mhz"));
  AesKey key{};
  Results results = runVictim(run, key, attack);
  if (attack.samples() < 2)
    throw sim::ConfigurationError("the program recorded no samples; --aes takes a build of examples/aes.cu");

  const Correlations correlations = attack.correlations();
  const KeyRanks ranks = ranksOf(key, correlations);
  const long bytesFound = std::ranges::count(ranks, 1);
  fmt::print(stderr,
             "parapet: after {}, the true bytes of the last round's key rank, of 256:\n  {}\n  {} of 16 come "
             "first. By chance, one does in about 16 runs.\n",
             counted(attack.samples(), "sample"), fmt::join(ranks, " "), bytesFound);

  // Chance puts two bytes first in one run of 570, and more in one of 31,000.
  constexpr long byChance = 2;
  results.leak =
      nlohmann::json{{"found", bytesFound > byChance}, {"complete", true}, {"key_bytes_found", bytesFound},
                     {"samples", attack.samples()},    {"key", key},       {"ranks", ranks},
                     {"correlations", correlations}};
  return results;
}

} // namespace parapet::tools
