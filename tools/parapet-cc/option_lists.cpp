#include "tools/parapet-cc/option_lists.h"

#include <algorithm>
#include <filesystem>
#include <regex>

namespace parapet::tools::cc {
namespace {

/// With the empty items too.
Arguments splitAtCommas(std::string_view value) {
  Arguments items(1);
  bool quoted = false;
  for (size_t i = 0; i < value.size(); ++i) {
    if (value[i] == '"') quoted = !quoted;

    if (value[i] == ',' && !quoted) {
      items.emplace_back();
    } else if (value[i] == '\\' && i + 1 < value.size()) {
      ++i;
      items.back() += value[i];
    } else {
      items.back() += value[i];
    }
  }
  return items;
}

bool startsWithMacroName(const std::string &item) {
  static const std::regex name(R"(^\s*[A-Za-z_]\w*(=|\(|$))");
  return std::regex_search(item, name, std::regex_constants::match_continuous);
}

/// Those in string literals do not count.
bool hasOpenBracket(std::string_view text) {
  int depth = 0;
  bool quoted = false;
  for (const char c : text) {
    if (c == '"') quoted = !quoted;
    if (!quoted && (c == '(' || c == '[' || c == '{')) ++depth;
    if (!quoted && (c == ')' || c == ']' || c == '}')) --depth;
  }
  return depth > 0;
}

} // namespace

Arguments splitList(std::string_view value) {
  Arguments items = splitAtCommas(value);
  std::erase(items, "");
  return items;
}

Arguments splitPaths(const std::string &value) {
  std::error_code ignored;
  if (std::filesystem::exists(value, ignored)) return {value};

  Arguments paths = splitList(value);
  for (std::string &path : paths) std::erase(path, '"');
  return paths;
}

Arguments splitMacros(std::string_view value) {
  Arguments macros;
  for (const std::string &item : splitList(value)) {
    const bool startsMacro = macros.empty() || (startsWithMacroName(item) && !hasOpenBracket(macros.back()));
    if (startsMacro)
      macros.push_back(item.substr(std::min(item.find_first_not_of(' '), item.size())));
    else
      macros.back() += ',' + item;
  }
  return macros;
}

Arguments splitToolOptions(std::string_view value) {
  Arguments options;
  for (const std::string &item : splitList(value)) options += splitWords(item);
  return options;
}

} // namespace parapet::tools::cc
