#include "tools/parapet-cc/dependency_file.h"

#include <regex>
#include <set>
#include <vector>

namespace parapet::tools::cc {
namespace {

/// Where the first rule ends: at a line break that no backslash continues.
size_t endOfRule(const std::string &text) {
  size_t end = text.find('\n');
  while (end != std::string::npos && end > 0 && text[end - 1] == '\\') end = text.find('\n', end + 1);
  return std::min(end, text.size());
}

/// The first rule's targets and prerequisites, each as Clang has escaped it.
std::vector<std::string> wordsOfRule(const std::string &text) {
  static const std::regex word(R"((\\[^\n]|[^\s\\])+)");
  const auto end = text.begin() + std::ptrdiff_t(endOfRule(text));
  return {std::sregex_token_iterator(text.begin(), end, word), std::sregex_token_iterator()};
}

} // namespace

std::string mergeRules(const std::string &hostRule, const std::string &deviceRule, bool phonyTargets) {
  const std::vector<std::string> hostWords = wordsOfRule(hostRule);
  std::set<std::string> known(hostWords.begin(), hostWords.end());

  std::string prerequisites, emptyRules;
  for (const std::string &word : wordsOfRule(deviceRule)) {
    if (word.ends_with(':') || !known.insert(word).second) continue;
    prerequisites += " \\\n  " + word;
    if (phonyTargets) emptyRules += word + ":\n";
  }
  return std::string(hostRule).insert(endOfRule(hostRule), prerequisites) + emptyRules;
}

} // namespace parapet::tools::cc
