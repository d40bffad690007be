// Works out, from a function's PTX alone, which object each address was derived from.
#pragma once

namespace parapet::sim::ptx {

class RoutineBuilder;

/// Gives each access of the draft an operand with its address's identity. Where that is always one
/// parameter's or variable's, it costs nothing at run time; elsewhere helper ops carry it along.
void trackIdentities(RoutineBuilder &builder);

} // namespace parapet::sim::ptx
