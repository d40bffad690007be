#include "sim/ptx/exec/compiler_table.h"

#include "sim/core/error.h"

namespace parapet::sim::ptx {
namespace {

const Slot<abi::BoundsTable> decodedTable;

/// The bytes of each variable whose name starts so.
std::vector<std::vector<uint8_t>> tablesOf(const Module &module, std::string_view prefix) {
  std::vector<std::vector<uint8_t>> tables;
  for (auto each = module.variables.lower_bound(prefix);
       each != module.variables.end() && each->first.starts_with(prefix); ++each) {
    // PTX leaves out the zeros at the end of an initial value.
    std::vector<uint8_t> &bytes = tables.emplace_back(each->second.initial);
    bytes.resize(std::min(each->second.bytes, bytes.size() + module.text.size()));
  }
  return tables;
}

} // namespace

const abi::BoundsTable &compilerTableOf(const Module &module) {
  if (const abi::BoundsTable *known = decodedTable.find(module)) return *known;

  abi::BoundsTable table;
  try {
    for (const std::vector<uint8_t> &bytes : tablesOf(module, abi::boundsTableSymbol))
      table = abi::decodeBoundsTable(bytes, std::move(table));
  } catch (const std::runtime_error &error) {
    throw Unsupported(module.name + ": " + error.what());
  }

  abi::BoundsTable &kept = decodedTable.of(module);
  kept = std::move(table);
  return kept;
}

} // namespace parapet::sim::ptx
