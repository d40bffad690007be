#include "tools/parapet-cc/words.h"

#include "tools/parapet-cc/errors.h"

#include <fmt/core.h>
#include <llvm/Support/CommandLine.h>
#include <llvm/Support/StringSaver.h>

#include <algorithm>
#include <charconv>
#include <cstring>
#include <utility>

namespace parapet::tools::cc {

bool isOneOf(std::string_view text, Names names) { return std::ranges::find(names, text) != names.end(); }

bool startsWithOneOf(std::string_view text, Names prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return text.starts_with(prefix); });
}

bool isNumber(std::string_view text) {
  return !text.empty() && text.find_first_not_of("0123456789") == text.npos;
}

unsigned numberFor(std::string_view option, std::string_view value) {
  unsigned number = 0;
  const std::errc error = std::from_chars(value.data(), value.data() + value.size(), number).ec;
  if (!isNumber(value) || error != std::errc())
    throw UsageError(fmt::format("{} takes a number, not '{}'", option, value));
  return number;
}

std::string quoteCommand(const Arguments &command) {
  std::string line;
  for (const std::string &argument : command) {
    if (!line.empty()) line += ' ';
    if (argument.empty()) line += "''";

    for (char c : argument) {
      if (std::strchr(" \t\"'\\$`<>|&;()*?#", c)) line += '\\';
      line += c;
    }
  }
  return line;
}

Arguments splitWords(std::string_view text, std::string_view separators, Quotes quotes) {
  Arguments words;
  std::string word;
  char openQuote = 0;
  for (size_t i = 0; i < text.size(); ++i) {
    const char c = text[i];
    const bool escapes = c == '\\' && openQuote != '\'' && i + 1 < text.size();
    const bool isQuote = c == '"' || (c == '\'' && quotes == Quotes::SingleOrDouble);
    const bool separates =
        std::isspace(static_cast<unsigned char>(c)) || separators.find(c) != separators.npos;

    if (escapes) {
      ++i;
      word += text[i];
    } else if (c == openQuote) {
      openQuote = 0;
    } else if (!openQuote && isQuote) {
      openQuote = c;
    } else if (openQuote || !separates) {
      word += c;
    } else if (!word.empty()) {
      words.push_back(std::exchange(word, {}));
    }
  }

  if (!word.empty()) words.push_back(word);
  return words;
}

Arguments splitResponseFile(std::string_view text) {
  llvm::BumpPtrAllocator allocator;
  llvm::StringSaver saver(allocator);
  llvm::SmallVector<const char *> words;
  llvm::cl::TokenizeGNUCommandLine(text, saver, words);
  return {words.begin(), words.end()};
}

} // namespace parapet::tools::cc
