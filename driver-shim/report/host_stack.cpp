#include "driver-shim/report/host_stack.h"

#include "support/process.h"

#include <dlfcn.h>
#include <execinfo.h>
#include <filesystem>
#include <fmt/core.h>
#include <link.h>
#include <map>
#include <span>
#include <sstream>

namespace parapet::driver {
namespace {

namespace fs = std::filesystem;

struct Frame {
  std::string file;
  uintptr_t offset;
};

/// Nothing for Parapet's own libraries.
std::optional<Frame> frameOf(void *returnAddress) {
  Dl_info symbol;
  link_map *library = nullptr;
  if (dladdr1(returnAddress, &symbol, reinterpret_cast<void **>(&library), RTLD_DL_LINKMAP) == 0) return {};

  std::error_code ignored;
  const fs::path path =
      *library->l_name != '\0' ? library->l_name : fs::read_symlink("/proc/self/exe", ignored);
  for (const char *ours : {"libparapet", "libcuda", "libOpenCL"})
    if (path.filename().string().starts_with(ours)) return {};

  return Frame{path, reinterpret_cast<uintptr_t>(returnAddress) - 1 - library->l_addr};
}

bool isToolkitHeader(std::string_view file) {
  const auto hasPart = [&](const char *part) { return file.find(part) != std::string_view::npos; };
  constexpr std::array toolkitParts{
      "/cuda/",           "/cuda-",         "/include/c++/", "/include/CL/", "/include/parapet/",
      "/parapet/compat/", "/include/cccl/", "/include/cuda_"};
  return std::ranges::any_of(toolkitParts, hasPart) && (hasPart("/include/") || hasPart("/compat/"));
}

/// The first of these frames, which are all in one file, that is the user's.
std::optional<HostStack::Place> placeAmong(std::span<const Frame> frames) {
  HostStack::Place unknown{{}, fmt::format("\"{}\" {:#x}", frames[0].file, frames[0].offset)};

  // A file's name that stands beside an address would have to be quoted, and cannot be if it has quotes.
  std::vector<std::string> command{PARAPET_LLVM_ROOT "/bin/llvm-symbolizer", "--relativenames",
                                   "--no-debuginfod", "--obj=" + frames[0].file};
  for (const Frame &frame : frames) command.push_back(fmt::format("{:#x}", frame.offset));
  if (!fs::exists(command[0])) return unknown;

  // For each frame, inlined ones too: a line with its function, and one with FILE:LINE:COLUMN.
  std::istringstream lines(support::runTool(command).output);
  for (std::string function, place; std::getline(lines, function);) {
    if (function.empty() || !std::getline(lines, place) || isToolkitHeader(place)) continue;

    function = function.substr(0, function.find('(', 1));
    const size_t column = place.rfind(':');
    const size_t line = place.rfind(':', column - 1);
    const uint32_t number = line == std::string::npos ? 0 : std::strtoul(&place[line + 1], nullptr, 10);
    if (number != 0)
      return {{{place.substr(0, line), number}, fmt::format("{} in {}", place.substr(0, column), function)}};
    if (function == "??") return unknown;
    if (function.find("cudaMalloc") == std::string::npos)
      return {{{}, function + " (build with -g for its line)"}};
  }
  return std::nullopt;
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
  auto found = known.find(frames_);
  if (found == known.end()) found = known.emplace(frames_, symbolize()).first;
  return found->second;
}

HostStack::Place HostStack::symbolize() const {
  std::vector<Frame> frames;
  for (void *address : frames_)
    if (std::optional<Frame> frame = frameOf(address)) frames.push_back(std::move(*frame));

  for (auto first = frames.begin(); first != frames.end();) {
    const auto end =
        std::find_if(first, frames.end(), [&](const Frame &frame) { return frame.file != first->file; });
    if (std::optional<Place> place = placeAmong({first, end})) return std::move(*place);
    first = end;
  }
  return {};
}

} // namespace parapet::driver
