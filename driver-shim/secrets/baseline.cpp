#include "driver-shim/secrets/baseline.h"

#include <fstream>
#include <nlohmann/json.hpp>

namespace parapet::sim::secrets {
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(ByteRun, start, bytes)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(InstructionTrace, kind, sawSecret, executions, decisions, effects,
                                   leastEffect, greatestEffect, work)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Comparison, instruction, bytes, secret, other)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Recording, instructions, comparisons, declassified, markedValues)
} // namespace parapet::sim::secrets

namespace parapet::driver {

NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Baseline::Input, instruction, run)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Baseline, recording, inputs, warpInstructions, fault)

void Baseline::save(const std::filesystem::path &file) const {
  std::ofstream out(file, std::ios::binary);
  nlohmann::json::to_cbor(*this, out);
}

std::optional<Baseline> Baseline::take(const std::filesystem::path &file) {
  const auto json = nlohmann::json::from_cbor(std::ifstream(file, std::ios::binary), true, false);
  std::filesystem::remove(file);
  if (json.is_discarded()) return std::nullopt;
  return json.get<Baseline>();
}

} // namespace parapet::driver
