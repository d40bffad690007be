#include "tools/parapet-cc/ptxas_options.h"

#include "tools/parapet-cc/errors.h"

#include <fmt/format.h>

#include <algorithm>
#include <regex>

namespace parapet::tools::cc {
namespace {

unsigned registerCount(const std::string &value) {
  if (value == "archmin") return fewestRegisters;
  if (value == "archmax") return 255;
  return numberFor("-Xptxas -maxrregcount", value);
}

CacheOperator cacheOperator(const std::string &option, const std::string &value, Names allowed) {
  if (!isOneOf(value, allowed))
    throw UsageError(fmt::format("-Xptxas {} takes {}, not '{}'", option, fmt::join(allowed, ", "), value));
  return {.name = value, .isForced = option.starts_with('f')};
}

/// Volatile, ordered and read-only accesses have other modifiers, and stay as they are.
std::string withOperator(std::string ptx, std::string_view opcode, const CacheOperator &wanted) {
  if (wanted.name.empty()) return ptx;

  const std::string_view own = wanted.isForced ? R"((?:\.(?:ca|cg|cs|lu|cv|wb|wt))?)" : "";
  const std::regex access(fmt::format(R"((\s{}(?:\.global)?){}(?=(?:\.v\d)?\.[bsuf]\d+\s))", opcode, own));
  return std::regex_replace(ptx, access, "$1." + wanted.name);
}

} // namespace

PtxasOptions readPtxasOptions(const Arguments &options) {
  PtxasOptions read;
  for (size_t i = 0; i < options.size(); ++i) {
    const std::string &option = options[i];
    if (!option.starts_with('-')) continue; // The value of an option that is ignored.

    const size_t start = option.starts_with("--") ? 2 : 1;
    const size_t equals = option.find('=');
    const std::string name = option.substr(start, equals - start);
    const std::string next = i + 1 < options.size() ? options[i + 1] : "";
    const std::string value = equals == std::string::npos ? next : option.substr(equals + 1);

    if (name == "maxrregcount")
      read.mostRegisters = registerCount(value);
    else if (isOneOf(name, {"dlcm", "def-load-cache", "flcm", "force-load-cache"}))
      read.loads = cacheOperator(name, value, {"ca", "cg", "cs", "lu", "cv"});
    else if (isOneOf(name, {"dscm", "def-store-cache", "fscm", "force-store-cache"}))
      read.stores = cacheOperator(name, value, {"wb", "cg", "cs", "wt"});
    else if (isOneOf(name, {"e", "entry", "maxntid", "legacy-bar-warp-wide-behavior", "sanitize", "optf",
                            "options-file", "override-directive-values"}))
      throw UsageError(
          fmt::format("-Xptxas {} is not supported: Parapet runs the PTX, and not ptxas", option));
  }
  return read;
}

std::string withCacheOperators(std::string ptx, const PtxasOptions &options) {
  ptx = withOperator(std::move(ptx), "ld", options.loads);
  return withOperator(std::move(ptx), "st", options.stores);
}

} // namespace parapet::tools::cc
