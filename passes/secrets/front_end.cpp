#include "passes/secrets/front_end.h"

#include <dlfcn.h>
#include <filesystem>
#include <llvm/Support/DynamicLibrary.h>
#include <llvm/Support/WithColor.h>

using namespace llvm;

namespace parapet::passes {

void loadFrontEnd() {
  const bool isInClang =
      dlsym(RTLD_DEFAULT, "_ZN5clang16CompilerInstance20LoadRequestedPluginsEv") != nullptr;
  Dl_info self{};
  if (!isInClang || dladdr(reinterpret_cast<void *>(&loadFrontEnd), &self) == 0) return;

  const std::filesystem::path library =
      std::filesystem::canonical(self.dli_fname).replace_filename("libparapet-marks.so");
  if (std::string error; sys::DynamicLibrary::LoadLibraryPermanently(library.c_str(), &error))
    WithColor::warning() << "marked captures and whole structures are not followed: " << error << '\n';
}

} // namespace parapet::passes
