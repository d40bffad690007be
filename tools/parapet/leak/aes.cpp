// The GhostLeg paper's experiment: runs the victim, and attacks what it records.
#include "sim/core/error.h"
#include "tools/parapet/leak/key_recovery.h"
#include "tools/parapet/leak/leak.h"
#include "tools/parapet/leak/plot.h"
#include "tools/parapet/numbers.h"
#include "tools/parapet/supervisor.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <thread>
#include <unistd.h>

namespace parapet::tools {

nlohmann::json attackAes(const LeakRun &run) {
  std::array<int, 2> pipeEnds{};
  if (pipe2(pipeEnds.data(), O_CLOEXEC) != 0 || fcntl(pipeEnds[1], F_SETFD, 0) != 0)
    throw std::system_error(errno, std::generic_category(), "cannot make a pipe");
  std::vector<std::string> command = run.command;
  command.insert(command.end(),
                 {"--record", std::to_string(run.samples), fmt::format("/dev/fd/{}", pipeEnds[1])});
  const Program program(command);

  // The key comes first. It only scores the attack.
  std::array<uint8_t, 16> key{};
  const auto valueOf = [&](const char *option) {
    return std::get<uint64_t>(run.configuration.valueOf(*sim::Option::all().at(option)));
  };
  KeyRecovery attack(valueOf("lsu.coalescing_bytes"), valueOf("gpu.clock_mhz"));
  nlohmann::json results;
  {
    const std::jthread reader([&] {
      const std::unique_ptr<FILE, int (*)(FILE *)> records(fdopen(pipeEnds[0], "rb"), std::fclose);
      if (std::fread(&key, sizeof key, 1, records.get()) != 1) return;
      for (AesSample sample; std::fread(&sample, sizeof sample, 1, records.get()) == 1;) attack.add(sample);
    });
    const std::unique_ptr<FILE, int (*)(FILE *)> ourEnd(fdopen(pipeEnds[1], "wb"), std::fclose);
    results = supervise(program, run.configuration, run.session, run.files);
  }
  if (attack.samples() < 2)
    throw sim::ConfigurationError("the program recorded no samples; --aes takes a build of examples/aes.cu");

  const Correlations correlations = attack.correlations();
  std::array<long, 16> ranks{};
  for (size_t i = 0; i < key.size(); ++i) // A correlation of either sign will do. A tie counts against.
    ranks[i] = std::ranges::count_if(
        correlations[i], [&](double each) { return std::abs(each) >= std::abs(correlations[i][key[i]]); });
  // Chance puts two bytes first in one run of 570, and more in one of 31,000.
  constexpr long byChance = 2;
  const long first = std::ranges::count(ranks, 1);
  fmt::print(stderr,
             "parapet: after {}, the true bytes of the last round's key rank, of 256:\n  {}\n  {} of 16 come "
             "first. By chance, one does in about 16 runs.\n",
             counted(attack.samples(), "sample"), fmt::join(ranks, " "), first);
  if (run.plot.wanted()) run.plot.write(drawCorrelations(correlations, key, attack.samples()));
  results["leak"] = {{"found", first > byChance},   {"complete", true}, {"key_bytes_found", first},
                     {"samples", attack.samples()}, {"key", key},       {"ranks", ranks},
                     {"correlations", correlations}};
  return results;
}

} // namespace parapet::tools
