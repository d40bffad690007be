#include "tools/support/installation.h"

#include "sim/core/error.h"

#include <fmt/core.h>

namespace parapet::tools {
namespace {

namespace fs = std::filesystem;
using sim::ConfigurationError;

std::string environment(const char *name) {
  const char *value = std::getenv(name);
  return value ? value : "";
}

bool isToolkit(const fs::path &root) {
  return !root.empty() && fs::exists(root / "include/cuda_runtime_api.h") &&
         fs::exists(root / "nvvm/libdevice/libdevice.10.bc");
}

/// Where a user who has no toolkit is told to put NVIDIA's packages.
fs::path ownPackages() {
  const std::string data = environment("XDG_DATA_HOME");
  if (!data.empty()) return fs::path(data) / "parapet/cuda";
  return fs::path(environment("HOME")) / ".local/share/parapet/cuda";
}

fs::path require(const fs::path &path, std::string_view remedy) {
  if (!fs::exists(path)) throw ConfigurationError(fmt::format("{} is missing: {}", path.string(), remedy));
  return path;
}

} // namespace

fs::path findCudaToolkit(const std::string &requested) {
  const std::string chosen = requested.empty() ? environment("PARAPET_CUDA_ROOT") : requested;
  if (!chosen.empty()) {
    if (isToolkit(chosen)) return fs::absolute(chosen);
    throw ConfigurationError(
        fmt::format("'{}' is not a CUDA toolkit: it needs include/cuda_runtime_api.h and "
                    "nvvm/libdevice/libdevice.10.bc",
                    chosen));
  }

  const fs::path usualPlaces[] = {PARAPET_CUDA_ROOT,        environment("CUDA_HOME"),
                                  environment("CUDA_PATH"), ownPackages() / "nvidia/cu13",
                                  "/usr/local/cuda",        "/opt/cuda"};
  for (const fs::path &root : usualPlaces)
    if (isToolkit(root)) return fs::absolute(root);

  throw ConfigurationError(fmt::format(
      "found no CUDA toolkit. Set PARAPET_CUDA_ROOT, or get NVIDIA's headers from PyPI:\n"
      "  python3 -m pip install --target '{}' -r '{}'",
      ownPackages().string(), (installationRoot() / "share/parapet/cuda-requirements.txt").string()));
}

fs::path findLlvmTool(const std::string &name) {
  return require(fs::path(PARAPET_LLVM_ROOT) / "bin" / name, "install clang-22 and llvm-22");
}

fs::path findLibclc() { return require("/usr/lib/clc/nvptx64--nvidiacl.bc", "install libclc-22"); }

fs::path findOwnFile(const std::string &name) {
  return require(installationRoot() / "lib/parapet" / name, "build or install Parapet again");
}

fs::path installationRoot() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path(); }

void prependToVariable(const char *variable, const std::string &entry) {
  const std::string old = environment(variable);
  const std::string list = old.empty() ? entry : entry + ":" + old;
  setenv(variable, list.c_str(), /*overwrite=*/1);
}

std::string python() {
  const std::string chosen = environment("PARAPET_PYTHON");
  return chosen.empty() ? PARAPET_PYTHON : chosen;
}

std::string sanitizerRuntime() { return PARAPET_SANITIZER_RUNTIME; }

} // namespace parapet::tools
