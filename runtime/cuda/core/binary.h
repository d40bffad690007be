// One piece of a program's device code, and finding its PTX.
#pragma once

#include "runtime/cuda/core/call.h"
#include "sim/ptx/parse/syntax.h"

#include <memory>

namespace parapet::cuda {

struct Binary {
  std::string name;                      ///< For messages. If empty, the file that holds the fat binaries.
  std::vector<const void *> fatBinaries; ///< Several after nvcc's device link. Empty once they are parsed.
  std::vector<std::shared_ptr<const sim::ptx::Module>> modules;
  bool linksWithOthers = true;
  ContextHandle context = nullptr; ///< That the program has loaded it into. Null for registered code.
};

/// Turns its fat binaries into modules. Throws Unsupported if one is corrupt.
void parse(Binary &binary);
/// From a fat binary or PTX text, which is not used afterwards.
Binary readImage(const void *image, std::string name);
[[noreturn]] void stopWithoutPtx(const Binary &binary, const std::string &what);

} // namespace parapet::cuda
