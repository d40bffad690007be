// GhostLeg's secure bit: one for each register of a warp, OR-ed from an instruction's sources to its destinations.
#pragma once

#include "sim/ptx/exec/block.h"
#include "sim/secrets/instruction_roles.h"

namespace parapet::sim::coalescing {

/// What a load's address comes from. A register's mask has the first two.
enum Origin : uint8_t {
  fromLoad = 1,     ///< Any but one of constant memory or parameters.
  fromSecret = 2,   ///< One that the secrets pass has marked.
  listedByPass = 4, ///< The pass has found the address secret, whatever its register says.
};

class Shaper;

/// What GhostLeg's ops need of their launch.
struct LaunchState {
  Shaper *shaper = nullptr;
  abi::SecretCondition secretInputs = abi::alwaysSecret; ///< The condition that holds for this launch.
};
extern const Slot<LaunchState> launchState;

/// The origins of the address of the global or local load that a warp is making.
extern const Slot<uint8_t> addressOrigins;

inline bool holdsFor(const ptx::Warp &warp, abi::SecretCondition condition) {
  return condition != 0 && (launchState.find(warp.block().grid().launch)->secretInputs & condition) != 0;
}

/// Whether it may be a global or local load.
bool mayBePadded(const ptx::DraftInstruction &instruction);

/// Follows the given origins, and returns the registers that hold them for each register that can reach an address. A
/// write by some of a warp's lanes cannot clear a bit, since the others keep their values.
secrets::ShadowRegisters addSecureBits(ptx::RoutineBuilder &builder, uint8_t origins);

} // namespace parapet::sim::coalescing
