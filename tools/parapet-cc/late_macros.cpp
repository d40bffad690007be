#include "tools/parapet-cc/late_macros.h"

#include <fmt/core.h>

namespace parapet::tools::cc {
namespace {

bool mayConfigureHeaders(std::string_view name) {
  return startsWithOneOf(name, {"_", "CUDA", "CU_", "CURAND", "NV_", "NDEBUG"});
}

/// What Clang makes of a -D or a -U, whose value it ends at the first line break.
std::string directiveFor(const std::string &flag) {
  const std::string macro = flag.substr(2, flag.find_first_of("\r\n") - 2);
  const size_t equals = macro.find('=');
  const std::string name = macro.substr(0, equals);
  if (flag.starts_with("-U")) return "#undef " + name;

  const std::string value = equals == std::string::npos ? "1" : macro.substr(equals + 1);
  return fmt::format("#define {} {}", name, value);
}

} // namespace

std::string takeLateMacros(Arguments &command, const Arguments &commonFlags) {
  std::string directives;
  for (const std::string &flag : commonFlags) {
    if (!startsWithOneOf(flag, {"-D", "-U"}) || mayConfigureHeaders(flag.substr(2))) continue;

    std::erase(command, flag);
    // The empty line ends a value whose last character is a backslash.
    directives += directiveFor(flag) + "\n\n";
  }
  return directives;
}

} // namespace parapet::tools::cc
