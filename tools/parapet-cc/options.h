// What each option of options.td does.
#pragma once

#include "tools/parapet-cc/command_line.h"
#include "tools/parapet-cc/option_table.h"

namespace parapet::tools::cc {

/// What the options have said so far. Some settings depend on several options, whatever their order.
struct Request {
  Job job;
  ArchitectureChoice architectures;
  std::optional<Language> language;
  std::optional<bool> flushDenormals, preciseDivision, preciseSquareRoot, fuseMultiplyAdd;
  bool debugsDevice = false;
  bool optimizesDebuggedDevice = false;
  bool compilesFastest = false;
  Arguments ptxasOptions;

  bool splitsMacros = true; ///< OpenCL's -D is not a list.
  Arguments readNext;       ///< An option may stand for others, which are read before the rest.
  int optionsFiles = 0;     ///< How many have been read.
};

/// Takes any option, but no input file. Throws UsageError.
void applyOption(Request &request, const ParsedOption &option);

/// Has the words of `@path` read next. Throws UsageError.
void insertResponseFile(Request &request, const std::string &path);

/// Whether this is a value for nvcc's -Werror, and not for Clang's.
bool startsWithNvccWarning(std::string_view kinds);
/// Parapet's runtime takes the place of these libraries.
bool isNvidiaRuntime(std::string_view library);

} // namespace parapet::tools::cc
