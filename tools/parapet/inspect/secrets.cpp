// What the secrets pass found: what depends on a marked secret, and whether padding hides it.
#include "sim/core/text.h"
#include "sim/ptx/exec/compiler_table.h"
#include "tools/parapet/inspect/inspect.h"
#include "tools/parapet/table.h"

#include <fmt/core.h>
#include <utility>

namespace parapet::tools {
namespace {

const InspectedPass secrets("secrets", [](const InspectedFile &file) {
  bool found = false;
  for (const auto &module : file.modules)
    for (const abi::KernelSecrets &kernel : compilerTableOf(*module).secrets) {
      if (!kernel.hasMarks) continue;

      if (!std::exchange(found, true)) fmt::print("secrets\n");
      std::vector<Row> rows;
      for (const abi::SecretUse &use : kernel.uses)
        if (use.isCertain())
          rows.push_back({fmt::format("{}:{}", use.file, use.line), std::string(use.subject()),
                          use.kind == abi::SecretUse::LoadAddress ? "padded" : "NOT HIDDEN", use.path});
      fmt::print("  kernel {}{}\n", sim::readableName(kernel.kernel),
                 rows.empty() ? ": no address or branch depends on a secret that is marked here" : "");
      printTable(rows, "    ");
    }
  return found;
});

} // namespace
} // namespace parapet::tools
