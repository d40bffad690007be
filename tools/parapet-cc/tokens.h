// The tokens of a CUDA source as it is written, by Clang's lexer.
#pragma once

#include <string>
#include <string_view>
#include <vector>

namespace parapet::tools::cc {

struct Token {
  std::string_view text; ///< It points into the source.
  size_t offset;
  bool isString;
};

/// Leaves out the comments. No macro is expanded, and a directive is tokens like any others.
std::vector<Token> tokensOf(const std::string &source);

} // namespace parapet::tools::cc
