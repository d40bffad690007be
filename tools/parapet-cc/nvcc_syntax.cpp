// Respells the syntax that nvcc accepts, and that no option makes Clang accept.
#include "tools/parapet-cc/nvcc_syntax.h"

#include "tools/parapet-cc/process.h"
#include "tools/parapet-cc/tokens.h"

#include <algorithm>
#include <cassert>
#include <set>
#include <span>

namespace parapet::tools::cc {
namespace {

namespace fs = std::filesystem;
using Tokens = std::span<const Token>;

bool isPlainString(const Token &token) { return token.isString && token.text.starts_with('"'); }

Arguments quotedIncludes(Tokens tokens) {
  Arguments names;
  for (size_t i = 1; i < tokens.size(); ++i) {
    const std::string_view literal = tokens[i].text;
    if (tokens[i - 1].text == "include" && isPlainString(tokens[i]))
      names.emplace_back(literal.substr(1, literal.size() - 2));
  }
  return names;
}

/// If three or more of `chevron` start at `start`, with blanks between them or not, moves them together.
bool joinChevrons(std::string &text, size_t start, char chevron) {
  const size_t end = std::min(text.find_first_not_of(std::string{' ', '\t', chevron}, start), text.size());
  const std::span run(text.data() + start, end - start);
  if (std::ranges::count(run, chevron) < 3) return false;

  std::ranges::partition(run, [&](char c) { return c == chevron; });
  return true;
}

/// The text keeps its length, so the tokens' offsets still hold afterwards.
void respellLaunches(std::string &text, Tokens tokens) {
  bool inLaunch = false;
  std::string_view previous;
  for (const Token &token : tokens) {
    // `operator<< <T>` names a template, and is not a launch.
    if (token.text.starts_with('<') && previous != "operator")
      inLaunch |= joinChevrons(text, token.offset, '<');
    else if (token.text.starts_with('>') && inLaunch)
      joinChevrons(text, token.offset, '>');
    else if (token.text == ";")
      inLaunch = false;
    previous = token.text;
  }
}

/// If `tokens` start with an asm statement that has operands, those between its parenthesis and its first colon.
Tokens templateOfAssembly(Tokens tokens) {
  assert(!tokens.empty());
  if (!isOneOf(tokens.front().text, {"asm", "__asm", "__asm__"})) return {};

  Tokens rest = tokens.subspan(1);
  if (!rest.empty() && isOneOf(rest.front().text, {"volatile", "__volatile__"})) rest = rest.subspan(1);
  if (rest.empty() || rest.front().text != "(") return {};

  const auto end =
      std::ranges::find_if(rest, [](const Token &token) { return isOneOf(token.text, {":", "::", ")"}); });
  if (end == rest.end() || end->text == ")") return {};
  return {rest.begin() + 1, end};
}

/// Adds the offset of each % that starts a register's name, such as %laneid.
void findRegisters(const Token &literal, std::set<size_t> &offsets) {
  const std::string_view text = literal.text;
  // The search goes on after the character that follows a %, since that may be the second of %%.
  for (size_t at = text.find('%'); at != text.npos && at + 2 < text.size(); at = text.find('%', at + 2)) {
    // A letter and a digit are an operand with a modifier.
    const auto next = static_cast<unsigned char>(text[at + 1]);
    const auto afterNext = static_cast<unsigned char>(text[at + 2]);
    if (std::isalpha(next) && !std::isdigit(afterNext)) offsets.insert(literal.offset + at);
  }
}

/// In an asm statement with operands, Clang reads a lone % as the start of one.
void escapeRegisters(std::string &text, Tokens tokens) {
  std::set<size_t> offsets;
  for (size_t i = 0; i < tokens.size(); ++i)
    for (const Token &token : templateOfAssembly(tokens.subspan(i)))
      if (isPlainString(token)) findRegisters(token, offsets);

  size_t inserted = 0;
  for (const size_t offset : offsets) {
    assert(text[offset + inserted] == '%');
    text.insert(offset + inserted, 1, '%');
    ++inserted;
  }
}

} // namespace

std::map<fs::path, std::string> respellForClang(const fs::path &source) {
  std::map<fs::path, std::string> changed;
  std::set<fs::path> seen;
  std::vector<fs::path> pending{source};
  while (!pending.empty()) {
    const fs::path path = std::move(pending.back());
    pending.pop_back();
    std::error_code unreadable;
    if (!fs::is_regular_file(path, unreadable)) continue;
    const bool isNew = seen.insert(fs::canonical(path)).second;
    if (!isNew) continue;

    const std::string original = readFile(path);
    const std::vector<Token> tokens = tokensOf(original);
    for (const std::string &name : quotedIncludes(tokens)) pending.push_back(path.parent_path() / name);

    std::string text = original;
    respellLaunches(text, tokens);
    escapeRegisters(text, tokens);
    if (text != original) changed.emplace(path, std::move(text));
  }
  return changed;
}

} // namespace parapet::tools::cc
