#include "driver-shim/protections/gpushield/blind_spots.h"

#include <algorithm>

namespace parapet::driver {
namespace {

using sim::ptx::Referent;
using sim::ptx::Routine;

bool hasUntaggedStackArrays(const Routine &routine) {
  const abi::BoundsTable &table = routine.module->boundsTable;
  return routine.hasLocalVariables && table.sites.empty() && table.kernels.empty();
}

bool hasVastFrame(const Routine &routine) { return routine.stackBytes > Referent::stackReach; }

} // namespace

std::vector<std::string> blindSpotsOf(const sim::ptx::Program &program, bool extended) {
  std::vector<std::string> spots;
  if (std::ranges::any_of(program.routines, hasUntaggedStackArrays))
    spots.emplace_back("stack arrays (build with parapet-cc -fparapet=bounds)");
  if (program.stackArrays.size() > Referent::mostStackArrays ||
      std::ranges::any_of(program.routines, hasVastFrame))
    spots.emplace_back("stack arrays beyond a kernel's first 512, or its first 256 KiB");
  if (program.usesAlloca) spots.emplace_back("memory from alloca");
  if (program.indexesParameters) spots.emplace_back("arrays in by-value arguments");
  if (program.usesTextures) spots.emplace_back("textures and surfaces");

  if (extended) {
    if (program.losesSharedPointers)
      spots.emplace_back("shared arrays that are reached by 32-bit addresses, as in nvcc's builds");
    return spots;
  }
  if (program.sharedBytes != 0 || !program.sharedArrays.empty() || program.losesSharedPointers)
    spots.emplace_back("shared arrays (gpushield.design=paper)");
  if (program.usesHeap) spots.emplace_back("blocks from a kernel's malloc (gpushield.design=paper)");
  return spots;
}

} // namespace parapet::driver
