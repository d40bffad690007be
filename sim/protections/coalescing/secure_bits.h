// GhostLeg's secure bit: one for each register of a warp, OR-ed from an instruction's sources to its destinations.
#pragma once

#include "sim/secrets/instruction_roles.h"

namespace parapet::sim::coalescing {

/// What a load's address comes from, in WarpAccess::metadata. A register's mask has the first two.
enum Origin : uint8_t {
  fromLoad = 1,     ///< Any but one of constant memory or parameters.
  fromSecret = 2,   ///< One that the secrets pass has marked.
  listedByPass = 4, ///< The pass has found the address secret, whatever its register says.
};

/// Whether it may be a global or local load.
bool mayBePadded(const ptx::DraftInstruction &instruction);

/// Follows the given origins, and returns the registers that hold them for each register that can reach an address. A
/// write by some of a warp's lanes cannot clear a bit, since the others keep their values.
secrets::ShadowRegisters addSecureBits(ptx::RoutineBuilder &builder, uint8_t origins);

} // namespace parapet::sim::coalescing
