// Gives each secret load the range that its address could have under any secret.
//
// A real compiler would give such a load its table's base and length as operands. PTX has no such load, so helper ops
// work them out here, from the public operands of the address's arithmetic. They take no simulated time.
#pragma once

#include "sim/secrets/instruction_roles.h"

namespace parapet::sim::coalescing {

/// After addSecureBits(), whose registers it is given.
void addAddressRanges(ptx::RoutineBuilder &builder, secrets::ShadowRegisters &bits);

} // namespace parapet::sim::coalescing
