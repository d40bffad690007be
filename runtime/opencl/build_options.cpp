#include "runtime/opencl/build_options.h"

#include <algorithm>
#include <span>

namespace parapet::opencl {
namespace {

/// The linker takes these too.
constexpr std::string_view mathOptions[] = {"-cl-denorms-are-zero", "-cl-no-signed-zeros",
                                            "-cl-unsafe-math-optimizations", "-cl-finite-math-only",
                                            "-cl-fast-relaxed-math"};
constexpr std::string_view compilerOptions[] = {"-cl-single-precision-constant",
                                                "-cl-fp32-correctly-rounded-divide-sqrt",
                                                "-cl-opt-disable",
                                                "-cl-mad-enable",
                                                "-cl-kernel-arg-info",
                                                "-fparapet=secrets-soft",
                                                "-cl-std=CL1.0",
                                                "-cl-std=CL1.1",
                                                "-cl-std=CL1.2",
                                                "-w",
                                                "-Werror",
                                                "-O0",
                                                "-O1",
                                                "-O2",
                                                "-O3"};
/// Hints that other drivers take. Lines are always recorded, whether or not -g is given.
constexpr std::string_view ignoredOptions[] = {"-g", "-cl-strict-aliasing", "-cl-uniform-work-group-size"};

bool isIn(std::span<const std::string_view> options, std::string_view word) {
  return std::ranges::find(options, word) != options.end();
}

/// Double quotes keep spaces in a word. A backslash is special only before a quote or a space.
std::vector<std::string> wordsOf(const char *text) {
  std::vector<std::string> words(1);
  bool quoted = false;
  for (const char *next = text; next && *next != '\0'; ++next) {
    if (*next == '\\' && (next[1] == '"' || next[1] == ' '))
      words.back() += *++next;
    else if (*next == '"')
      quoted = !quoted;
    else if (!quoted && std::isspace(static_cast<unsigned char>(*next)))
      words.emplace_back();
    else
      words.back() += *next;
  }

  std::erase(words, "");
  return words;
}

} // namespace

BuildOptions parseBuildOptions(const char *text) {
  BuildOptions options;
  const std::vector<std::string> words = wordsOf(text);

  for (auto word = words.begin(); word != words.end(); ++word) {
    const std::string name = word->substr(0, 2);
    if (name == "-D" || name == "-U" || name == "-I") {
      const bool joined = *word != name;
      if (!joined) ++word;
      if (word == words.end()) return {{}, "error: the option " + name + " needs a value\n"};
      options.arguments.insert(options.arguments.end(), {name, word->substr(joined ? name.size() : 0)});
    } else if (isIn(mathOptions, *word) || isIn(compilerOptions, *word)) {
      options.arguments.push_back(*word);
    } else if (!isIn(ignoredOptions, *word) && !word->starts_with("-cl-nv-")) {
      return {{}, "error: '" + *word + "' is not a build option of OpenCL 1.2\n"};
    }
  }
  return options;
}

std::optional<cl_program_binary_type> parseLinkOptions(const char *text) {
  std::vector<std::string> words = wordsOf(text);
  const bool library = std::erase(words, "-create-library") != 0;
  if (library) std::erase(words, "-enable-link-options");

  if (!std::ranges::all_of(words, [](const std::string &word) { return isIn(mathOptions, word); }))
    return std::nullopt;
  return library ? CL_PROGRAM_BINARY_TYPE_LIBRARY : CL_PROGRAM_BINARY_TYPE_EXECUTABLE;
}

} // namespace parapet::opencl
