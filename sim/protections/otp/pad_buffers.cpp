#include "sim/protections/otp/pad_buffers.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace parapet::sim::otp {

std::vector<unsigned> apportion(unsigned total, std::span<const double> weights) {
  const double sum = std::accumulate(weights.begin(), weights.end(), 0.0);
  std::vector<unsigned> shares;
  std::vector<double> remainders;
  unsigned left = total;
  for (const double weight : weights) {
    const double exact = total * weight / sum;
    shares.push_back(unsigned(exact));
    left -= shares.back();
    remainders.push_back(exact - shares.back());
  }

  for (; left != 0; --left) {
    const auto largest = std::ranges::max_element(remainders);
    ++shares[largest - remainders.begin()];
    *largest = -1;
  }
  return shares;
}

PadBuffers::PadBuffers(const PadDesign &design, unsigned peers)
    : design_(design), peers_(peers),
      streams_(2 * peers, {.readyAt = std::deque<Cycle>(design.padsPerStream), .weight = 1.0 / peers}),
      intervalEnd_(design.interval) {
  if (design.scheme != Scheme::Shared) return;

  // One entry sends to all, and the rest receive.
  const std::vector<unsigned> shares =
      apportion(2 * peers * design.padsPerStream - 1, std::vector(peers, 1.0));
  for (unsigned peer = 0; peer < peers; ++peer) {
    streams(Direction::Send)[peer].readyAt.resize(peer == 0 ? 1 : 0);
    streams(Direction::Receive)[peer].readyAt.resize(shares[peer]);
  }
}

PadBuffers::Pad PadBuffers::send(unsigned peer, Cycle now) {
  const bool shared = design_.scheme == Scheme::Shared;
  Stream &stream = streams(Direction::Send)[shared ? 0 : peer];
  const bool forAnyReceiver = shared || stream.readyAt.empty();
  const Pad pad = take(stream, now);
  return {pad.readyAt, pad.outcome, forAnyReceiver};
}

PadBuffers::Pad PadBuffers::receive(unsigned peer, Cycle now, uint64_t counter, bool forAnyReceiver) {
  Stream &stream = streams(Direction::Receive)[peer];
  if (design_.scheme == Scheme::Shared) {
    // The sender has written to someone else in between, so the pads at hand are for the wrong counters.
    if (counter != stream.expected) std::ranges::fill(stream.readyAt, now + design_.aesCycles);
    stream.expected = counter + 1;
  } else if (forAnyReceiver) {
    return {now + design_.aesCycles, Outcome::Miss, true};
  }
  return take(stream, now);
}

PadBuffers::Pad PadBuffers::take(Stream &stream, Cycle now) {
  if (design_.scheme == Scheme::Dynamic && now >= intervalEnd_) reallocate(now);
  ++stream.requests;
  ++uses_;
  stream.lastUse = uses_;

  // AES is pipelined, so a pad that no entry has begun is made on demand.
  const Cycle onDemand = now + design_.aesCycles;
  Cycle ready = onDemand;
  if (!stream.readyAt.empty()) {
    ready = std::clamp(stream.readyAt.front(), now, onDemand);
    stream.readyAt.pop_front();
    stream.readyAt.push_back(ready + design_.aesCycles);
  }
  if (design_.scheme == Scheme::Cached && ready != now) growAtExpenseOfLeastRecent(stream, now);

  Outcome outcome = Outcome::Miss;
  if (ready == now)
    outcome = Outcome::Hit;
  else if (ready < onDemand)
    outcome = Outcome::Partial;
  return {ready, outcome, false};
}

void PadBuffers::growAtExpenseOfLeastRecent(Stream &stream, Cycle now) {
  Stream *victim = nullptr;
  for (Stream &other : streams_)
    if (&other != &stream && !other.readyAt.empty() && (!victim || other.lastUse < victim->lastUse))
      victim = &other;
  if (!victim) return;

  victim->readyAt.pop_back();
  const Cycle ready = now + design_.aesCycles;
  stream.readyAt.insert(std::ranges::upper_bound(stream.readyAt, ready), ready);
}

/// Formulas 1 to 4. An interval or a direction with no requests keeps its weights, so one step covers any gap.
void PadBuffers::reallocate(Cycle now) {
  const Cycle at = intervalEnd_;
  intervalEnd_ = (now / design_.interval + 1) * design_.interval;

  std::array<double, 2> requests{};
  for (unsigned i = 0; i < streams_.size(); ++i) requests[i / peers_] += double(streams_[i].requests);
  if (requests[0] + requests[1] == 0) return;

  sendWeight_ = (1 - design_.alpha) * sendWeight_ + design_.alpha * requests[0] / (requests[0] + requests[1]);
  // Each stream keeps one entry, and the formulas share out the rest.
  const std::vector<unsigned> spare =
      apportion(2 * peers_ * (design_.padsPerStream - 1), std::array{sendWeight_, 1 - sendWeight_});

  for (unsigned direction = 0; direction < 2; ++direction) {
    const std::span<Stream> all = streams(Direction(direction));
    std::vector<double> weights;
    for (Stream &stream : all) {
      const auto share = double(std::exchange(stream.requests, 0));
      if (requests[direction] != 0)
        stream.weight = (1 - design_.beta) * stream.weight + design_.beta * share / requests[direction];
      weights.push_back(stream.weight);
    }

    // A share that shrinks drops the pads of its furthest counters, which no message has used.
    const std::vector<unsigned> shares = apportion(spare[direction], weights);
    for (unsigned peer = 0; peer < peers_; ++peer)
      all[peer].readyAt.resize(1 + shares[peer], at + design_.aesCycles);
  }
}

} // namespace parapet::sim::otp
