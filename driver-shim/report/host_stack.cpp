#include "driver-shim/report/host_stack.h"

#include "driver-shim/process.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <filesystem>
#include <fmt/core.h>
#include <link.h>
#include <map>
#include <sstream>

namespace parapet::driver {
namespace {

namespace fs = std::filesystem;

/// Its file and the offset there, as llvm-symbolizer takes them. Empty for Parapet's own libraries.
std::string symbolizerInput(void *returnAddress) {
  Dl_info symbol;
  link_map *library = nullptr;
  if (dladdr1(returnAddress, &symbol, reinterpret_cast<void **>(&library), RTLD_DL_LINKMAP) == 0) return {};
  std::error_code ignored;
  const fs::path path =
      *library->l_name != '\0' ? library->l_name : fs::read_symlink("/proc/self/exe", ignored);
  for (const char *ours : {"libparapet", "libcuda", "libOpenCL"})
    if (path.filename().string().starts_with(ours)) return {};
  return fmt::format("\"{}\" {:#x}", path.string(),
                     reinterpret_cast<uintptr_t>(returnAddress) - 1 - library->l_addr);
}

bool isToolkitHeader(std::string_view file) {
  return std::ranges::any_of(std::array{"/cuda/", "/cuda-", "/include/c++/", "/include/CL/",
                                        "/include/parapet/", "/parapet/compat/", "/include/cccl/",
                                        "/include/cuda_"},
                             [&](const char *part) { return file.find(part) != std::string_view::npos; }) &&
         (file.find("/include/") != std::string_view::npos ||
          file.find("/compat/") != std::string_view::npos);
}

} // namespace

[[gnu::noinline]] HostStack HostStack::here() {
  std::array<void *, 32> frames{};
  HostStack stack;
  auto *const end = frames.begin() + backtrace(frames.data(), frames.size());
  // From the caller on: a sanitizer puts a frame of its own in front.
  stack.frames_.assign(std::find(frames.begin(), end, __builtin_return_address(0)), end);
  return stack;
}

/// The symbolizer takes a tenth of a second, and a loop gives the same stack again and again.
HostStack::Place HostStack::describe() const {
  static auto &known = *new std::map<std::vector<void *>, Place>;
  const auto found = known.find(frames_);
  return found != known.end() ? found->second : known.emplace(frames_, symbolize()).first->second;
}

HostStack::Place HostStack::symbolize() const {
  std::vector<std::string> command{PARAPET_LLVM_ROOT "/bin/llvm-symbolizer", "--relativenames",
                                   "--no-debuginfod"};
  const size_t options = command.size();
  for (void *frame : frames_)
    if (std::string input = symbolizerInput(frame); !input.empty()) command.push_back(std::move(input));
  if (command.size() == options) return {};
  if (!fs::exists(command[0])) return {{}, command[options]};

  // For each frame, inlined ones too: a line with its function, and one with FILE:LINE:COLUMN.
  std::istringstream lines(runTool(command).output);
  for (std::string function, place; std::getline(lines, function);) {
    if (function.empty() || !std::getline(lines, place) || isToolkitHeader(place)) continue;
    function = function.substr(0, function.find('(', 1));
    const size_t column = place.rfind(':'), line = place.rfind(':', column - 1);
    const uint32_t number = line == std::string::npos ? 0 : std::strtoul(&place[line + 1], nullptr, 10);
    if (number != 0)
      return {{place.substr(0, line), number}, fmt::format("{} in {}", place.substr(0, column), function)};
    if (function.find("cudaMalloc") == std::string::npos)
      return {{}, function == "??" ? command[options] : function + " (build with -g for its line)"};
  }
  return {};
}

} // namespace parapet::driver
