#include "tools/parapet-cc/option_table.h"

#include "tools/parapet-cc/errors.h"

#include <llvm/Option/ArgList.h>
#include <llvm/Option/OptTable.h>

#include <cassert>

namespace parapet::tools::cc {
namespace {

constexpr unsigned DefaultVis = llvm::opt::DefaultVis; // The generated table names it so.

#define OPTTABLE_STR_TABLE_CODE
#define OPTTABLE_PREFIXES_TABLE_CODE
#include "options.inc"
#undef OPTTABLE_STR_TABLE_CODE
#undef OPTTABLE_PREFIXES_TABLE_CODE

constexpr llvm::opt::OptTable::Info optionInfos[] = {
#define OPTION(...) LLVM_CONSTRUCT_OPT_INFO(__VA_ARGS__),
#include "options.inc" // NOLINT(readability-duplicate-include): each inclusion makes another table.
#undef OPTION
};

struct OptionTable : llvm::opt::GenericOptTable {
  OptionTable() : GenericOptTable(OptionStrTable, OptionPrefixesTable, optionInfos) {}
};

} // namespace

ParsedOption takeOption(std::deque<std::string> &words) {
  assert(!words.empty());
  static const OptionTable table;

  // Options are parsed one at a time, because one may insert others after itself. None has more than two words.
  llvm::SmallVector<const char *, 2> window{words[0].c_str()};
  if (words.size() > 1) window.push_back(words[1].c_str());
  const llvm::opt::InputArgList list(window.begin(), window.end());
  unsigned taken = 0;
  const std::unique_ptr<llvm::opt::Arg> argument = table.ParseOneArg(list, taken);
  if (!argument) throw UsageError(words[0] + " needs a value");
  assert(taken >= 1 && taken <= window.size());

  const llvm::opt::Option &option = argument->getOption();
  const llvm::opt::Arg &asWritten = argument->getAlias() ? *argument->getAlias() : *argument;
  ParsedOption parsed{.id = OptionId(option.getID()),
                      .name = asWritten.getSpelling().rtrim('=').str(),
                      .words = {words.begin(), words.begin() + taken}};
  if (option.getGroup().isValid()) parsed.group = OptionId(option.getGroup().getID());
  if (argument->getNumValues() != 0) parsed.value = argument->getValue();
  if (parsed.group == OPT_Refused) parsed.reason = table.getOptionHelpText(parsed.id);

  words.erase(words.begin(), words.begin() + taken);
  return parsed;
}

} // namespace parapet::tools::cc
