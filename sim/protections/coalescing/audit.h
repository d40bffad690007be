// Tests the secrets pass: each load whose address really holds a secret must have been made secure.
#pragma once

#include "sim/secrets/exact_taint.h"

#include <set>

namespace parapet::sim::coalescing {

class Audit {
public:
  /// After addSecureBits() and ExactTaint::instrument(), whose registers it is given.
  void instrument(ptx::RoutineBuilder &builder, secrets::ShadowRegisters &taints);

  struct Tally {
    uint64_t taintedLoads = 0;
    std::set<const ptx::Provenance *> unpadded; ///< They had no secure bit.
    /// They had one, though the pass took their addresses for public.
    std::set<const ptx::Provenance *> unlisted;
  };
  /// Of global and local loads with a secret address, since it was last taken.
  Tally takeTally() { return std::exchange(tally_, {}); }

private:
  static void noteAddress(ptx::Warp &warp, const ptx::Op &op, ptx::LaneMask lanes);
  static void check(ptx::Warp &warp, const ptx::Op &op, ptx::LaneMask lanes);

  bool addressIsSecret_ = false; ///< Of the load that is running.
  Tally tally_;
};

} // namespace parapet::sim::coalescing
