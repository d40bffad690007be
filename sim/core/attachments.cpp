#include "sim/core/attachments.h"

#include <atomic>

namespace parapet::sim {

unsigned Attachments::newIndex() {
  static std::atomic<unsigned> slots = 0;
  return slots++;
}

} // namespace parapet::sim
