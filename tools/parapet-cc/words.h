// The words of a command line.
#pragma once

#include <string>
#include <vector>

namespace parapet::tools::cc {

using Arguments = std::vector<std::string>;

inline Arguments &operator+=(Arguments &arguments, const Arguments &more) {
  arguments.insert(arguments.end(), more.begin(), more.end());
  return arguments;
}

using Names = std::initializer_list<std::string_view>;

bool isOneOf(std::string_view text, Names names);
bool startsWithOneOf(std::string_view text, Names prefixes);

bool isNumber(std::string_view text);
/// The value of an option that takes a number. Throws UsageError.
unsigned numberFor(std::string_view option, std::string_view value);

/// As one would type it into a shell.
std::string quoteCommand(const Arguments &command);

enum class Quotes { SingleOrDouble, Double };

/// Splits at white space and at `separators`, except within quotes or after a backslash.
Arguments splitWords(std::string_view text, std::string_view separators = "",
                     Quotes quotes = Quotes::SingleOrDouble);

/// Splits the text of an @FILE as Clang and GCC do.
Arguments splitResponseFile(std::string_view text);

} // namespace parapet::tools::cc
