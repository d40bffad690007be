// A command, as exec and posix_spawn take it.
#pragma once

#include <string>
#include <vector>

namespace parapet::support {

/// It points into the words, and ends with a null.
inline std::vector<char *> argvOf(const std::vector<std::string> &words) {
  std::vector<char *> pointers(words.size() + 1);
  for (size_t i = 0; i < words.size(); ++i) pointers[i] = const_cast<char *>(words[i].c_str());
  return pointers;
}

} // namespace parapet::support
