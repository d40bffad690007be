#include "tools/parapet-cc/dependency_file.h"

#include <algorithm>
#include <regex>
#include <utility>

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

/// Adds to a rule the prerequisites that only the other has. With `phonyTargets`, each also gets an empty rule.
std::string mergeRules(const std::string &rule, const std::string &other, bool phonyTargets) {
  const std::vector<std::string> words = wordsOfRule(rule);
  std::set<std::string> known(words.begin(), words.end());

  std::string prerequisites, emptyRules;
  for (const std::string &word : wordsOfRule(other)) {
    if (word.ends_with(':') || known.contains(word)) continue;

    known.insert(word);
    prerequisites += " \\\n  " + word;
    if (phonyTargets) emptyRules += word + ":\n";
  }

  const size_t end = endOfRule(rule);
  return rule.substr(0, end) + prerequisites + rule.substr(end) + emptyRules;
}

} // namespace

bool DependencyRules::hasFlag(const char *flag) const {
  return std::ranges::count(job_.dependencyFlags, flag) != 0;
}

std::string DependencyRules::kind() const {
  for (const char *flag : {"-M", "-MM", "-MD", "-MMD"})
    if (hasFlag(flag)) return flag;
  return {};
}

std::string DependencyRules::fileFor(const std::string &target) const {
  const Arguments &flags = job_.dependencyFlags;
  std::optional<std::string> named;
  for (size_t i = 0; i + 1 < flags.size(); ++i)
    if (flags[i] == "-MF") named = flags[i + 1];
  if (named) return *named;

  if (job_.goal == Goal::Dependencies) return job_.output.empty() ? "-" : job_.output;
  return std::filesystem::path(target).replace_extension(".d");
}

Arguments DependencyRules::earlierFlags() {
  if (kind().empty()) return {};

  earlierRules_.push_back(temporaries_.newFile("rule.d"));
  return {kind(), "-MF", earlierRules_.back()};
}

Arguments DependencyRules::lastFlags(const std::string &target) {
  if (kind().empty()) return {};

  Arguments flags = job_.dependencyFlags;
  if (job_.dryRun) return flags; // A printed command must work by itself, as far as it can.

  // nvcc puts a target that -MT names in the folder of -odir too.
  if (job_.goal == Goal::Dependencies || job_.output.empty())
    for (size_t i = 0; i + 1 < flags.size(); ++i)
      if (flags[i] == "-MT") flags[i + 1] = std::filesystem::path(job_.outputFolder) / flags[i + 1];
  if (!hasFlag("-MT") && !hasFlag("-MQ")) flags += {"-MQ", target};

  sources_.push_back({fileFor(target), temporaries_.newFile("rule.d"), std::exchange(earlierRules_, {})});
  flags += {"-MF", sources_.back().lastRule};
  return flags;
}

std::map<std::string, std::string> DependencyRules::files() const {
  std::map<std::string, std::string> texts;
  for (const Source &source : sources_) {
    // Assembly and PTX are not preprocessed.
    if (!std::filesystem::exists(source.lastRule)) continue;

    std::string rule = readFile(source.lastRule);
    for (const std::string &other : source.earlierRules)
      rule = mergeRules(rule, readFile(other), hasFlag("-MP"));
    texts[source.file] += rule;
  }
  return texts;
}

} // namespace parapet::tools::cc
