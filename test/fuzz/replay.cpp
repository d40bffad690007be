// Gives a fuzz target each file of a folder.
#include "sim/core/files.h"
#include "test/fuzz/target.h"

#include <cstdio>
#include <vector>

int main(int /*argc*/, char **argv) try {
  unsigned count = 0;
  for (const auto &entry : std::filesystem::directory_iterator(argv[1])) {
    std::fprintf(stderr, "%s\n", entry.path().c_str());
    const std::string text = parapet::sim::readFile(entry.path()).value();
    const std::vector<uint8_t> bytes(text.begin(), text.end());
    LLVMFuzzerTestOneInput(bytes.data(), bytes.size());
    ++count;
  }
  return count == 0;
} catch (const std::exception &error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 1;
}
