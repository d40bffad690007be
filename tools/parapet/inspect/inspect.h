// parapet inspect: each pass describes what it found, from a file of its own in this folder.
#pragma once

#include "sim/ptx/parse/syntax.h"
#include "tools/parapet/elf_file.h"

namespace parapet::tools {

struct InspectedFile {
  ElfFile host; ///< It has no sections if the file is PTX or a fat binary.
  std::vector<std::unique_ptr<const sim::ptx::Module>> modules;
};

/// As a global, adds a part to the output. Parts are in the order of their passes' names.
struct InspectedPass {
  /// Prints to standard output, under a heading that starts with the pass's name. If the pass has not run on
  /// the file, it prints nothing and returns false.
  using Print = bool (*)(const InspectedFile &file);
  /// `name` is as in -fparapet.
  InspectedPass(std::string name, Print print);
};

} // namespace parapet::tools
