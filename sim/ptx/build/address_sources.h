// Works out which of a kernel's parameters each access's address may come from.
#pragma once

namespace parapet::sim::ptx {

class RoutineBuilder;

/// For the kernel's own function. Sets DraftInstruction::addressSources and Program::sourceParameters.
void findAddressSources(RoutineBuilder &builder);

} // namespace parapet::sim::ptx
