#include "driver-shim/report/finding.h"

#include <fmt/format.h>

namespace parapet::driver {
namespace {

std::string bytesText(uint64_t count) { return fmt::format("{} byte{}", count, count == 1 ? "" : "s"); }

/// As the end of a line that has said what happened, and further lines.
std::string describePlace(const CodePlace &place) {
  const auto &[kernel, source, location, block, thread] = place;
  if (kernel.empty()) return location.empty() ? "" : " by the host\n  at " + location;
  return fmt::format(" in kernel {}\n  at {}\n  by thread ({}, {}, {}) of block ({}, {}, {})", kernel,
                     location, thread.x, thread.y, thread.z, block.x, block.y, block.z);
}

std::string relation(const Finding &finding) {
  const sim::MemoryObject &object = *finding.object;
  const uint64_t offset = finding.address - object.base;
  if (finding.address < object.base) return bytesText(-offset) + " before the start of";
  if (offset >= object.size) return bytesText(offset - object.size) + " past the end of";
  if (object.holds(finding.address, finding.bytes)) return bytesText(offset) + " into";
  return fmt::format("inside, but ends {} past the end of", bytesText(offset + finding.bytes - object.size));
}

} // namespace

int64_t Finding::distance() const {
  if (!object) return 0;
  if (address < object->base) return -int64_t(object->base - address);
  return int64_t(std::max(address - object->base, object->size) - object->size);
}

std::string Finding::describe() const {
  std::string text = fmt::format("{}: {}", protection, kind);
  if (!access.empty()) text += fmt::format(" {} of {}", access, bytesText(bytes));

  text += describePlace(place);
  if (count > 1) text += fmt::format(", and {} more", count - 1);
  for (const RelatedPlace &other : related) text += "\n  " + other.role + describePlace(other.place);
  if (!detail.empty()) text += "\n  " + detail;
  if (!object) return text;

  const std::string what =
      object->name.empty() ? fmt::format("a {}-byte buffer from {}", object->size, object->origin)
                           : fmt::format("the {}-byte {} '{}'", object->size, object->origin, object->name);
  text += fmt::format("\n  {:#x} is {} {}", address.value, relation(*this), what);
  if (!pointer.empty()) text += fmt::format(" ({})", pointer);
  if (!object->live)
    text += kind == "use-after-return" ? ", whose lifetime has ended" : ", which has been freed";

  if (!allocatedAt.empty()) text += "\n  allocated at " + allocatedAt;
  if (!freedAt.empty()) text += "\n  freed at " + freedAt;
  return text;
}

} // namespace parapet::driver
