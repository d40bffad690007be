#include "runtime/cuda/core/environment.h"

#include "runtime/cuda/core/call.h"

#include <algorithm>
#include <charconv>
#include <fmt/format.h>
#include <numeric>
#include <sstream>

namespace parapet::cuda {
namespace {

/// As nvidia-smi writes it: GPU-8932f937-d72c-4106-c12f-20bd9faed9f6.
std::string textOf(const cudaUUID_t &uuid) {
  std::string text = "GPU";
  for (unsigned i = 0; i < sizeof uuid.bytes; ++i) {
    if (i == 0 || i == 4 || i == 6 || i == 8 || i == 10) text += '-';
    text += fmt::format("{:02x}", uint8_t(uuid.bytes[i]));
  }
  return text;
}

/// By its index, or by as much of its UUID as no other has.
std::optional<unsigned> deviceNamed(std::string_view name, unsigned count) {
  name.remove_prefix(std::min(name.find_first_not_of(' '), name.size()));
  unsigned index = 0;
  if (std::from_chars(name.data(), name.data() + name.size(), index).ec == std::errc())
    return index < count ? std::optional(index) : std::nullopt;

  std::vector<unsigned> matches;
  for (unsigned device = 0; device < count; ++device)
    if (name.starts_with("GPU-") && textOf(uuidOf(device)).starts_with(name)) matches.push_back(device);
  return matches.size() == 1 ? std::optional(matches.front()) : std::nullopt;
}

std::vector<unsigned> readVisibleDevices() {
  const unsigned count = Session::current().deviceCount();
  const char *list = std::getenv("CUDA_VISIBLE_DEVICES");
  std::vector<unsigned> devices;

  if (!list) {
    devices.resize(count);
    std::iota(devices.begin(), devices.end(), 0);
    return devices;
  }

  // The list ends at its first invalid entry.
  std::istringstream names(list);
  for (std::string name; std::getline(names, name, ',');) {
    const std::optional<unsigned> device = deviceNamed(name, count);
    if (!device || std::ranges::count(devices, *device) != 0) break;
    devices.push_back(*device);
  }

  if (devices.empty())
    Session::current().warn(
        {"no-device",
         fmt::format("CUDA_VISIBLE_DEVICES='{}' hides every simulated device from the program", list)});
  return devices;
}

} // namespace

const std::vector<unsigned> &visibleDevices() {
  static const auto &devices = *new std::vector(readVisibleDevices());
  return devices;
}

cudaUUID_t uuidOf(unsigned machineDevice) {
  cudaUUID_t uuid{};
  fmt::format_to_n(uuid.bytes, sizeof uuid.bytes, "Parapet GPU {}", machineDevice);
  return uuid;
}

bool launchesBlock() {
  static const bool blocks = [] {
    const char *value = std::getenv("CUDA_LAUNCH_BLOCKING");
    return value && std::string_view(value) == "1";
  }();
  return blocks;
}

} // namespace parapet::cuda
