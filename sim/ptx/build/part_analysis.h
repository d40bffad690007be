// Confines pointers to the parts of objects that the bounds pass has found for them, such as arrays in structures.
//
// The start of a part is often in no register. The table gives it as an offset from the pointer's anchor (see
// abi::Part), so helper ops carry the anchor beside each register that leads to such a pointer.
#pragma once

#include "sim/ptx/build/identity_carriers.h"

namespace parapet::sim::ptx {

void confineToParts(RoutineBuilder &builder, const Rules &rules, IdentityCarriers &identities);

} // namespace parapet::sim::ptx
