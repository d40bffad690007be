#include "tools/parapet-cc/tokens.h"

#include <clang/Basic/LangOptions.h>
#include <clang/Lex/Lexer.h>

namespace parapet::tools::cc {

std::vector<Token> tokensOf(const std::string &source) {
  clang::LangOptions language;
  std::vector<std::string> impliedHeaders;
  clang::LangOptions::setLangDefaults(language, clang::Language::CUDA, llvm::Triple(), impliedHeaders);

  const char *start = source.c_str();
  clang::Lexer lexer(clang::SourceLocation(), language, start, start, start + source.size());

  std::vector<Token> tokens;
  clang::Token token;
  for (lexer.LexFromRawLexer(token); token.isNot(clang::tok::eof); lexer.LexFromRawLexer(token)) {
    // A token in the first column of a continued line starts with the backslash and the line break before it.
    const llvm::StringRef written(lexer.getBufferLocation() - token.getLength(), token.getLength());
    const llvm::StringRef text = written.ltrim("\\\r\n");
    tokens.push_back({text, size_t(text.data() - start), token.is(clang::tok::string_literal)});
  }
  return tokens;
}

} // namespace parapet::tools::cc
