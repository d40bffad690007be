// The annotations that the header and the front end leave for the pass.
#pragma once

#include "abi/byte_pattern.h"

#include <llvm/Support/FormatVariadic.h>
#include <string_view>

namespace parapet::passes {

constexpr std::string_view secretAnnotation = "parapet.secret";
constexpr std::string_view declassifyAnnotation = "parapet.declassify";

/// A copy of a whole structure names none of its members, so the front end gives this to each variable and member that
/// holds or points to a structure with marked ones. Words follow: `holds` or `points`, and then for each marked member
/// its name, `data` or `pointer`, and the four numbers of its abi::BytePattern.
constexpr std::string_view membersAnnotation = "parapet.secret-members";

/// Those of one member.
inline std::string wordsOfMark(llvm::StringRef name, bool holdsPointers, const abi::BytePattern &bytes) {
  return llvm::formatv("{0} {1} {2} {3} {4} {5}", name, holdsPointers ? "pointer" : "data", bytes.start,
                       bytes.bytes, bytes.period, bytes.count);
}

} // namespace parapet::passes
