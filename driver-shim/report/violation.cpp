#include "driver-shim/report/violation.h"

#include <fmt/format.h>

namespace parapet::driver {
namespace {

std::string bytesText(uint64_t count) { return fmt::format("{} byte{}", count, count == 1 ? "" : "s"); }

std::string relation(const Violation &violation) {
  const sim::MemoryObject &object = *violation.object;
  const uint64_t offset = violation.address - object.base;
  if (violation.address < object.base) return bytesText(-offset) + " before the start of";
  if (offset >= object.size) return bytesText(offset - object.size) + " past the end of";
  if (object.holds(violation.address, violation.bytes)) return bytesText(offset) + " into";
  return fmt::format("inside, but ends {} past the end of",
                     bytesText(offset + violation.bytes - object.size));
}

} // namespace

int64_t Violation::distance() const {
  if (!object) return 0;
  if (address < object->base) return -int64_t(object->base - address);
  return int64_t(std::max(address - object->base, object->size) - object->size);
}

std::string Violation::describe() const {
  std::string text = fmt::format("{}: {}", protection, kind);
  if (!access.empty()) text += fmt::format(" {} of {}", access, bytesText(bytes));

  if (!kernel.empty())
    text += fmt::format(" in kernel {}\n  at {}\n  by thread ({}, {}, {}) of block ({}, {}, {})", kernel,
                        location, thread.x, thread.y, thread.z, block.x, block.y, block.z);
  else if (!location.empty())
    text += " by the host\n  at " + location;
  if (count > 1) text += fmt::format(", and {} more", count - 1);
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
