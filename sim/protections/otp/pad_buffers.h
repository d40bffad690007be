// One processor's buffers of pads made ahead of their messages, and how they are shared among its peers.
#pragma once

#include "sim/fabric/message.h"

#include <deque>
#include <span>
#include <vector>

namespace parapet::sim::otp {

enum class Scheme : uint8_t { Private, Shared, Cached, Dynamic };
enum class Direction : uint8_t { Send, Receive };
enum class Outcome : uint8_t { Hit, Partial, Miss };

struct PadDesign {
  Scheme scheme = Scheme::Private;
  unsigned padsPerStream = 4; ///< The N of "N×".
  Cycle aesCycles = 40;
  Cycle interval = 1000;
  double alpha = 0.9, beta = 0.5;
};

/// Whole shares of `total` that add up to it, by largest remainder. Ties go to the earlier.
std::vector<unsigned> apportion(unsigned total, std::span<const double> weights);

/// A stream is one direction with one peer. An entry starts on the stream's next pad as soon as its own is used.
class PadBuffers {
public:
  PadBuffers(const PadDesign &design, unsigned peers);

  struct Pad {
    Cycle readyAt;
    Outcome outcome;
    bool forAnyReceiver; ///< Made without the receiver's ID, from the sender's common counter.
  };
  Pad send(unsigned peer, Cycle now);
  Pad receive(unsigned peer, Cycle now, uint64_t counter, bool forAnyReceiver);

  unsigned entriesOf(Direction direction, unsigned peer) const {
    return streams_[unsigned(direction) * peers_ + peer].readyAt.size();
  }

private:
  struct Stream {
    std::deque<Cycle> readyAt; ///< Of each entry, in the order of their counters.
    uint64_t expected = 0;     ///< The counter of its first entry, where the sender's is common.
    uint64_t lastUse = 0;
    uint64_t requests = 0;
    double weight = 0;
  };

  std::span<Stream> streams(Direction direction) {
    return std::span(streams_).subspan(unsigned(direction) * peers_, peers_);
  }
  Pad take(Stream &stream, Cycle now);
  void growAtExpenseOfLeastRecent(Stream &stream, Cycle now);
  void reallocate(Cycle now);

  PadDesign design_;
  unsigned peers_;
  std::vector<Stream> streams_;
  double sendWeight_ = 0.5;
  Cycle intervalEnd_;
  uint64_t uses_ = 0;
};

} // namespace parapet::sim::otp
