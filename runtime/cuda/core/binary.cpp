#include "runtime/cuda/core/binary.h"

#include "driver-shim/fat_binary.h"
#include "driver-shim/session.h"
#include "sim/core/error.h"

#include <cstring>
#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>
#include <utility>

namespace parapet::cuda {
namespace {

using driver::Session;
using sim::ptx::Module;

std::string fileHolding(const void *address) {
  Dl_info info{};
  return dladdr(address, &info) != 0 && info.dli_fname ? info.dli_fname : "the program";
}

/// A fat binary in memory has only its own word for its length.
std::span<const std::byte> mappedFatBinary(const void *start) {
  const std::span<const std::byte> bytes = driver::fatBinaryAt(start);
  const uintptr_t offset = reinterpret_cast<uintptr_t>(start) % getpagesize();
  char *firstPage = const_cast<char *>(static_cast<const char *>(start) - offset);

  // msync fails if any of the pages is not mapped.
  if (bytes.size() > PTRDIFF_MAX || msync(firstPage, offset + bytes.size(), MS_ASYNC) != 0)
    throw sim::Unsupported("the fat binary is corrupt: it is cut short");
  return bytes;
}

} // namespace

void parse(Binary &binary) {
  for (const void *fatBinary : std::exchange(binary.fatBinaries, {})) {
    if (binary.name.empty()) binary.name = fileHolding(fatBinary);
    try {
      auto text =
          driver::extractPtx(mappedFatBinary(fatBinary), Session::current().limits().computeCapability);
      if (text) binary.modules.push_back(std::make_shared<Module>(binary.name, std::move(*text)));
    } catch (const sim::Unsupported &error) {
      throw sim::Unsupported("cannot load the device code of " + binary.name + ": " + error.what());
    }
  }
}

void stopWithoutPtx(const Binary &binary, const std::string &what) {
  throw sim::Unsupported(
      what + " in " + binary.name +
      " has no PTX, and Parapet cannot run machine code. Rebuild it with parapet-cc, or with "
      "nvcc -cudart shared -gencode arch=compute_75,code=compute_75");
}

Binary readImage(const void *image, std::string name) {
  const auto *text = static_cast<const char *>(image);
  Binary binary{.name = std::move(name), .linksWithOthers = false};

  if (!driver::fatBinaryAt(image).empty())
    binary.fatBinaries = {image};
  else if (std::strncmp(text, "\177ELF", 4) != 0)
    binary.modules.push_back(std::make_shared<Module>(binary.name, text));

  parse(binary);
  if (binary.modules.empty()) stopWithoutPtx(binary, "the device code");
  return binary;
}

} // namespace parapet::cuda
