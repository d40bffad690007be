// What one run of a launch did, as far as its secrets could change that.
#pragma once

#include "sim/secrets/byte_set.h"

#include <string>

namespace parapet::sim::secrets {

/// Of one instruction, over all warps. The digests are sums, and so do not depend on the order of the warps.
struct InstructionTrace {
  /// The last is for what takes a varying time only on a card.
  enum Kind : uint8_t { None, Branch, Load, Store, Atomic, Shared, Constant, Unmodelled };

  Kind kind = None;
  bool sawSecret = false; ///< In its condition, its address or its operands.
  uint64_t executions = 0;
  uint64_t decisions = 0; ///< The digest of its lanes and their addresses.
  /// The digest of what the hardware did for it: its requests, its passes over the banks, or the way that it went.
  uint64_t effects = 0;
  /// Of the digests of its executions' effects. They stay the same if it only runs more often.
  uint64_t leastEffect = ~uint64_t{0}, greatestEffect = 0;
  uint64_t work = 0; ///< Its requests or passes.
};

/// One lane's integer comparison, of which at least one side was secret.
struct Comparison {
  uint32_t instruction;
  uint32_t bytes;
  uint64_t secret, other;
};

struct Recording {
  std::vector<InstructionTrace> instructions; ///< By Op::index.
  std::vector<Comparison> comparisons;        ///< The first few of each instruction.
  /// By warp and instruction: for each execution its mask of lanes, and then their values.
  std::map<uint64_t, std::vector<uint64_t>> declassified;
  /// By name, the bytes of the values that became secret at a mark in the code.
  std::map<std::string, uint64_t> markedValues;
};

} // namespace parapet::sim::secrets
