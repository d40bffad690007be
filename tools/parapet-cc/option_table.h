// Recognises the options of options.td, with LLVM's Option library.
#pragma once

#include "tools/parapet-cc/words.h"

#include <deque>

namespace parapet::tools::cc {

/// One for each option and each group of options.td.
enum OptionId : unsigned {
  OPT_INVALID,
#define OPTION(PREFIXES, NAME, ID, ...) OPT_##ID,
#include "options.inc"
#undef OPTION
};

/// One option with its value, or one input file.
struct ParsedOption {
  OptionId id = OPT_INVALID;    ///< OPT_INPUT for a file, and OPT_UNKNOWN for an option that the table lacks.
  OptionId group = OPT_INVALID; ///< Those two have none.
  std::string name;             ///< As the user has spelt it, for messages.
  std::string value;
  Arguments words;         ///< All that it took from the command line.
  std::string_view reason; ///< Why it is refused, if it is.
};

/// Takes the first option from `words`, of which there is at least one. Throws UsageError if its value is missing.
ParsedOption takeOption(std::deque<std::string> &words);

} // namespace parapet::tools::cc
