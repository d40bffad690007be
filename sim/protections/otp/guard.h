// Encrypted links: each message waits for its pads and carries metadata, and each MAC is acknowledged.
#pragma once

#include "sim/fabric/links.h"
#include "sim/protections/otp/pad_buffers.h"
#include "sim/protections/otp/wire.h"

#include <list>

namespace parapet::sim::otp {

/// Without batching, each message is a batch of its own.
class Guard final : public LinkGuard {
public:
  /// Says so, if the options ask for an attack and a run with these totals has had none.
  static std::optional<std::string> missedAttack(const Configuration &configuration,
                                                 const CounterTotals &totals);

  /// Attaches itself to the links.
  Guard(Simulation &simulation, Links &links, Scheme scheme, bool batches);
  Guard(const Guard &) = delete;

  Cycle seal(Message &message, Cycle now) override;
  Cycle open(Message &message, Cycle now) override;
  /// Ends all partial batches, and calls `done` when all that has been sent is acknowledged.
  void settle(std::function<void()> done);

  std::function<void(Node from, Node to, const Wire::Alarm &)> onAlarm;

private:
  struct Batch {
    Node from, to;
    uint64_t serial;
    /// Of its first message. That pays for its MAC if it goes alone, and for its acknowledgement.
    Account account;
    unsigned limit;
    unsigned length = 0;
    unsigned opened = 0;
    bool closed = false;
    bool awaitsMac = false; ///< While its MAC travels alone.
    Cycle lastAt = 0;       ///< When its latest message was opened.
    std::vector<SealedBatch::Packet> packets;
  };
  struct Pair {
    uint64_t counter = 0;
    Batch *open = nullptr;
    Cycle sealedAt = 0;
    Cycle openedAt = 0;
    bool timing = false;
  };
  struct Waiter {
    uint64_t serialsBelow, left;
    std::function<void()> done;
  };

  Pair &pairOf(Node from, Node to) { return pairs_[from * pads_.size() + to]; }
  unsigned charge(uint64_t &traffic, unsigned bytes) const;
  void close(Pair &pair);
  void closeEarly(Pair &pair);
  void timeOut(Pair *pair);
  void verifyIfWhole(Batch *batch);
  void acknowledge(Batch *batch);
  void retire(Batch *batch);

  Timeline &timeline_;
  Counters &counters_;
  Links &links_;
  bool batches_;
  bool sendsMetadata_;
  unsigned batchSize_;
  Cycle timeout_;
  Cycle macCycles_;
  std::vector<PadBuffers> pads_;
  std::vector<uint64_t> commonCounters_;
  std::vector<Pair> pairs_;
  Pool<Batch> pool_;
  uint64_t begun_ = 0;
  uint64_t unacknowledged_ = 0;
  std::list<Waiter> waiters_;
  std::optional<Wire> wire_;
  std::array<std::array<uint64_t *, 3>, 2> outcomes_;
  uint64_t &idBytes_, &macBytes_, &ackBytes_, &macs_, &earlyMacs_, &injected_;
};

} // namespace parapet::sim::otp
