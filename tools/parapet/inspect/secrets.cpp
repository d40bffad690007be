// What the secrets pass found: what depends on a marked secret, and whether padding hides it.
#include "sim/core/text.h"
#include "sim/ptx/exec/compiler_table.h"
#include "tools/parapet/inspect/inspect.h"
#include "tools/parapet/table.h"

#include <fmt/core.h>

namespace parapet::tools {
namespace {

void printKernelSecrets(const abi::KernelSecrets &kernel) {
  std::vector<Row> rows;
  for (const abi::SecretUse &use : kernel.uses) {
    if (!use.isCertain()) continue;

    const char *fate = use.kind == abi::SecretUse::LoadAddress ? "padded" : "NOT HIDDEN";
    rows.push_back({fmt::format("{}:{}", use.file, use.line), std::string(use.subject()), fate, use.path});
  }

  fmt::print("  kernel {}{}\n", sim::readableName(kernel.kernel),
             rows.empty() ? ": no address or branch depends on a secret that is marked here" : "");
  printTable(rows, "    ");
}

bool printSecretsPass(const InspectedFile &file) {
  bool found = false;
  for (const auto &module : file.modules) {
    for (const abi::KernelSecrets &kernel : compilerTableOf(*module).secrets) {
      if (!kernel.hasMarks) continue;

      if (!found) fmt::print("secrets\n");
      found = true;
      printKernelSecrets(kernel);
    }
  }
  return found;
}

const InspectedPass secretsPass("secrets", printSecretsPass);

} // namespace
} // namespace parapet::tools
