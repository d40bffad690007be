#include "abi/fat_binary.h"

#include "driver-shim/fat_binary.h"
#include "sim/core/error.h"
#include "test/fuzz/target.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  parapet::abi::plainPtxIn({reinterpret_cast<const char *>(data), size});
  try {
    parapet::driver::extractPtx(std::as_bytes(std::span(data, size)), 75);
  } catch (const parapet::sim::Unsupported &) {
    return 0;
  }
  return 0;
}
