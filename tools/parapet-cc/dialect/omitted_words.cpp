#include "tools/parapet-cc/dialect/omitted_words.h"

#include <clang/AST/Decl.h>
#include <clang/Lex/Preprocessor.h>

using namespace clang;

namespace parapet::dialect {
namespace {

/// Reads the text that follows a token, where it was written. The preprocessor's own look-ahead cannot be used
/// while it is handing out a token.
class TextAfter {
public:
  TextAfter(const Preprocessor &preprocessor, const Token &start) {
    const SourceManager &sources = preprocessor.getSourceManager();
    const auto [file, offset] = sources.getDecomposedSpellingLoc(start.getLocation());
    const StringRef text = sources.getBufferData(file);
    lexer_.emplace(sources.getLocForStartOfFile(file), preprocessor.getLangOpts(), text.begin(),
                   text.begin() + offset, text.end());

    advance(); // To `start` itself.
    advance();
  }

  void advance() { lexer_->LexFromRawLexer(token_); }
  bool at(tok::TokenKind kind) const { return token_.is(kind); }
  bool atEndOfStatement() const { return token_.isOneOf(tok::semi, tok::l_brace, tok::r_brace, tok::eof); }
  /// Empty unless it is at an identifier or a keyword.
  StringRef word() const { return at(tok::raw_identifier) ? token_.getRawIdentifier() : StringRef(); }

  /// Goes past `<...>`. Returns false if the text reads more like a comparison.
  bool skipTemplateArguments() {
    int angles = 0, brackets = 0;
    do {
      if (atEndOfStatement()) return false;
      if (at(tok::l_paren) || at(tok::l_square)) ++brackets;
      if (at(tok::r_paren) || at(tok::r_square)) --brackets;
      if (brackets < 0 || (brackets == 0 && (at(tok::ampamp) || at(tok::pipepipe)))) return false;

      if (brackets == 0) {
        if (at(tok::less)) ++angles;
        if (at(tok::greater)) --angles;
        if (at(tok::greatergreater)) angles -= 2;
        if (at(tok::greatergreatergreater)) angles -= 3;
      }
      advance();
    } while (angles > 0);
    return angles == 0;
  }

private:
  std::optional<Lexer> lexer_;
  Token token_;
};

/// Each word is an identifier, a keyword or a parenthesis.
void insertAfter(Preprocessor &preprocessor, const Token &place, ArrayRef<StringRef> words) {
  auto tokens = std::make_unique<Token[]>(words.size());
  for (const auto [index, word] : enumerate(words)) {
    Token &token = tokens[index];
    token.startToken();
    token.setLocation(place.getLocation());
    if (word == "(" || word == ")") {
      token.setKind(word == "(" ? tok::l_paren : tok::r_paren);
    } else {
      token.setIdentifierInfo(preprocessor.getIdentifierInfo(word));
      token.setKind(token.getIdentifierInfo()->getTokenID());
    }
  }

  preprocessor.EnterTokenStream(std::move(tokens), words.size(), /*DisableMacroExpansion=*/true,
                                /*IsReinject=*/true);
}

} // namespace

void OmittedWords::noteTemplate(const FunctionDecl &pattern) {
  if (!pattern.getIdentifier()) return;
  if (pattern.isCXXClassMember()) memberTemplates_.insert(pattern.getName());

  const ExecutionSpace space = spaceOf(pattern);
  std::optional<ExecutionSpace> &known = templateSpaces_.try_emplace(pattern.getName(), space).first->second;
  if (known != space) known.reset();
}

void OmittedWords::follow(const Token &token) {
  const tok::TokenKind previous = std::exchange(previous_, token.getKind());
  const bool isMemberName = previous == tok::coloncolon || previous == tok::period || previous == tok::arrow;
  const bool startsTemplate = token.is(tok::kw_template) && !isMemberName;

  if (startsTemplate || token.is(tok::kw_friend)) inDeclarator_ = true;
  if (token.is(tok::kw_typename)) afterTypename_ = true;
  if (token.isOneOf(tok::l_brace, tok::semi)) {
    inDeclarator_ = false;
    afterTypename_ = false;
  }

  supplyLaunchTypes(token);

  const bool mayNameMember = token.is(tok::coloncolon) && !inDeclarator_;
  if (!startsTemplate && !mayNameMember) return;
  if (preprocessor_.getSourceManager().isInSystemHeader(token.getLocation())) return;

  if (startsTemplate)
    supplyExecutionSpace(token);
  else
    supplyTemplateKeyword(token);
}

// The keyword is harmless where the class does not depend on a template parameter, so there is no need to know.
void OmittedWords::supplyTemplateKeyword(const Token &colons) {
  TextAfter text(preprocessor_, colons);
  const bool mayBeFunction = memberTemplates_.contains(text.word());
  const bool mayBeClass = afterTypename_ && memberClassTemplates_.contains(text.word());
  if (!mayBeFunction && !mayBeClass) return;

  text.advance();
  if (text.at(tok::less) && text.skipTemplateArguments() && (mayBeClass || text.at(tok::l_paren)))
    insertAfter(preprocessor_, colons, {"template"});
}

void OmittedWords::supplyLaunchTypes(const Token &token) {
  const bool startsGrid = token.is(tok::lesslessless);
  if (startsGrid) bracketsInGrid_ = 0;
  if (!bracketsInGrid_) return;

  if (token.isOneOf(tok::l_paren, tok::l_brace, tok::l_square)) ++*bracketsInGrid_;
  if (token.isOneOf(tok::r_paren, tok::r_brace, tok::r_square)) --*bracketsInGrid_;

  const bool startsBlock = token.is(tok::comma) && *bracketsInGrid_ == 0;
  if (startsBlock || token.is(tok::semi)) bracketsInGrid_.reset();
  if ((startsGrid || startsBlock) && TextAfter(preprocessor_, token).at(tok::l_brace))
    insertAfter(preprocessor_, token, {"dim3"});
}

void OmittedWords::supplyExecutionSpace(const Token &keyword) {
  TextAfter text(preprocessor_, keyword);
  if (text.at(tok::less)) return;

  StringRef name;
  while (!text.at(tok::l_paren)) {
    if (text.atEndOfStatement()) return;
    if (!text.word().empty()) name = text.word();
    if (!text.at(tok::less))
      text.advance();
    else if (!text.skipTemplateArguments())
      return;
  }

  const std::optional<ExecutionSpace> space = templateSpaces_.lookup(name);
  if (!space || !space->device) return;
  if (space->host) insertAfter(preprocessor_, keyword, {"__attribute__", "(", "(", "host", ")", ")"});
  insertAfter(preprocessor_, keyword, {"__attribute__", "(", "(", "device", ")", ")"});
}

} // namespace parapet::dialect
