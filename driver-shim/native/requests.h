// How a process gets native code for its hot kernels. The supervisor compiles it, because a child of the user's process
// could be taken for one of the program's own.
//
// Both use a folder within the run's. The process writes a module there as NAME, and a line to the queue: a letter and
// NAME. The answer, if one comes, is the file NAME.code, which is empty if the code could not be made.
#pragma once

#include "sim/core/options.h"
#include "sim/ptx/exec/functional.h"

#include <filesystem>

namespace parapet::driver {

constexpr const char *nativeFolder = "native", *nativeQueue = "queue", *nativeAnswerExtension = ".code";
/// The first is answered only if the code is in the cache.
constexpr char lookUpRequest = 'l', compileRequest = 'c';

bool usesNativeCode(const sim::Configuration &configuration);

/// Null if the run has no use for one.
sim::ptx::CodeFinder nativeCodeFinder(const sim::Configuration &configuration,
                                      const std::filesystem::path &session);

} // namespace parapet::driver
