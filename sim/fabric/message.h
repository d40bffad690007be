// What travels between processors, and the seam for protections of the links.
#pragma once

#include "sim/core/counters.h"
#include "sim/core/units.h"

#include <array>
#include <cstddef>
#include <functional>

namespace parapet::sim {

/// The GPUs count from 0, and the CPU comes after them.
using Node = unsigned;

constexpr unsigned linkBlockBytes = 64;
constexpr unsigned blocksPerTransfer = 64;

struct Message {
  Message *next = nullptr;
  Node from = 0, to = 0;
  unsigned blocks = 0;                          ///< Of data. A guarded message has one at most.
  unsigned bytes = 0;                           ///< On the wire.
  std::array<std::byte, linkBlockBytes> data{}; ///< The block, if the guard reads it.
  unsigned transferBlocks = 0; ///< In the first message of a page or a piece of a copy: how many it has.
  bool guarded = false;
  std::function<void()> delivered;
  Account account = noAccount;

  // The guard's own.
  uint64_t counter = 0;
  bool forAnyReceiver = false;
  void *batch = nullptr;
};

/// Between each processor and its links. Both calls come in the order of a pair's messages, and return when the
/// message may go on.
class LinkGuard {
public:
  /// It may add to the message's bytes.
  virtual Cycle seal(Message &message, Cycle now) = 0;
  virtual Cycle open(Message &message, Cycle now) = 0;

  bool readsData = false;
  bool stallsPort = false;                ///< Whether a message that waits holds up all behind it.
  Cycle sealLatency = 0, openLatency = 0; ///< Pipelined, after that wait.

protected:
  ~LinkGuard() = default;
};

} // namespace parapet::sim
