#include "sim/protections/otp/guard.h"

#include "sim/core/error.h"
#include "sim/protections/crypto/verify.h"

#include <algorithm>

namespace parapet::sim::otp {
namespace {

const IntegerOption padsPerStream("otp.pads", 4, 1, 1024,
                                  "The N of N×: pad entries for each peer and direction.");
const IntegerOption aesCycles("otp.aes_latency", 40, 0, 10000, "Cycles from a counter to its pads.");
const IntegerOption macCycles("otp.mac_latency", 8, 0, 10000, "Cycles from a block and its pads to its MAC.");
const ChoiceOption onMiss("otp.on_miss", {"stall", "delay"},
                          "Whether a missing pad holds up the link, or only its own message.");
const FlagOption metadata("otp.metadata_traffic", true,
                          "Whether counters, IDs, MACs and ACKs take link bandwidth.");
const IntegerOption interval("otp.interval", 1000, 1, 1 << 30,
                             "T: cycles between otp-dynamic's reallocations.");
const RealOption alpha("otp.alpha", 0.9, 0, 1,
                       "The last interval's weight in the split between the directions.");
const RealOption beta("otp.beta", 0.5, 0, 1, "Its weight in the split among the peers.");
const IntegerOption batchSize("batching.size", 16, 1, 255, "Messages to a MAC, outside pages and copies.");
const IntegerOption timeout("batching.timeout", 160, 1, 1 << 30,
                            "Idle cycles after which a partial batch ends.");
const std::vector<std::string> faultNames{"none", "flip", "replay", "drop", "swap", "shorten"};
const ChoiceOption fault("otp.fault", faultNames,
                         "An attack to make once on a link. It needs crypto.verify.");
const IntegerOption faultAfter("otp.fault_after", 1, 0, uint64_t{1} << 62,
                               "MACs that pass before that attack.");
const ProtectionOption faultNeedsLinks(fault, {"links"});

constexpr const char *outcomeHelp = "Pads that were ready, under way, or not begun when their message came.";
const Counter outcomes[2][3] = {
    {{"otp.send.hits", outcomeHelp}, {"otp.send.partial", outcomeHelp}, {"otp.send.misses", outcomeHelp}},
    {{"otp.receive.hits", outcomeHelp},
     {"otp.receive.partial", outcomeHelp},
     {"otp.receive.misses", outcomeHelp}}};
const Counter idTraffic("link.bytes.counters", "Messages' counters and sender IDs.");
const Counter macTraffic("link.bytes.macs", "MACs, and batches' length bytes.");
const Counter ackTraffic("link.bytes.acks", "Acknowledgements of MACs.");
const Counter macs("otp.macs", "MACs sent: one for each message, or each batch.");
const Counter earlyMacs("otp.partial_batches", "Batches that ended before they were full.");
const Counter injected("otp.faults_injected", "Attacks made on a link.");
const Counter storage("otp.storage_bits", "The pad entries of all GPUs.");
const Counter macStorage("batching.storage_bits",
                         "The MACs that one GPU may hold until their batches are whole.");

constexpr unsigned counterBytes = 8;
constexpr unsigned senderBytes = 1;
constexpr unsigned macBytes = 8;
constexpr unsigned lengthBytes = 1;
constexpr unsigned ackBytes = 8;
/// Valid, the encryption pad, the authentication pad, and the counter.
constexpr uint64_t entryBits = 1 + 512 + 128 + 64;

/// A node's peers are all the others.
unsigned peerIndex(Node node, Node peer) { return peer < node ? peer : peer - 1; }

} // namespace

std::optional<std::string> Guard::missedAttack(const Configuration &configuration,
                                               const CounterTotals &totals) {
  if (configuration[fault] == "none" || totals(injected) != 0) return std::nullopt;
  return "otp.fault=" + configuration[fault] + " never fired: no message could meet it after the first " +
         std::to_string(configuration[faultAfter]) + " (otp.fault_after)";
}

Guard::Guard(Simulation &simulation, Links &links, Scheme scheme, bool batches)
    : timeline_(simulation.timeline), counters_(simulation.counters), links_(links), batches_(batches),
      sendsMetadata_(simulation.configuration[metadata]), batchSize_(simulation.configuration[batchSize]),
      timeout_(simulation.configuration[timeout]), macCycles_(simulation.configuration[macCycles]),
      commonCounters_(links.cpu() + 1), pairs_((links.cpu() + 1) * (links.cpu() + 1)),
      idBytes_(simulation.counters[idTraffic]), macBytes_(simulation.counters[macTraffic]),
      ackBytes_(simulation.counters[ackTraffic]), macs_(simulation.counters[macs]),
      earlyMacs_(simulation.counters[earlyMacs]), injected_(simulation.counters[injected]) {
  const Configuration &options = simulation.configuration;

  const auto attack = WireFault(std::ranges::find(faultNames, options[fault]) - faultNames.begin());
  if (attack != WireFault::None && !options[crypto::verify])
    throw ConfigurationError("otp.fault needs crypto.verify=true");
  if (attack != WireFault::None && options.functional)
    throw ConfigurationError("otp.fault needs a timed run: with --functional nothing crosses a link");
  if (attack >= WireFault::Swap && !batches)
    throw ConfigurationError("otp.fault=" + options[fault] + " needs batching");

  if (options[crypto::verify]) wire_.emplace(options.seed, attack, options[faultAfter]);

  pads_.assign(options.gpus + 1, PadBuffers({scheme, unsigned(options[padsPerStream]), options[aesCycles],
                                             options[interval], options[alpha], options[beta]},
                                            options.gpus));
  for (unsigned direction = 0; direction < 2; ++direction)
    for (unsigned outcome = 0; outcome < 3; ++outcome)
      outcomes_[direction][outcome] = &simulation.counters[outcomes[direction][outcome]];

  simulation.counters[storage] = entryBits * options.gpus * 2 * options.gpus * options[padsPerStream];
  if (batches)
    simulation.counters[macStorage] = std::max(batchSize_, blocksPerTransfer) * options.gpus * macBytes * 8;

  readsData = wire_.has_value();
  stallsPort = options[onMiss] == "stall";
  // A cycle for the XOR. With batching the data goes on before it is verified.
  sealLatency = 1 + macCycles_;
  openLatency = 1 + (batches ? 0 : macCycles_);
  if (!options.functional || wire_) links.attach(*this);
}

unsigned Guard::charge(uint64_t &traffic, unsigned bytes) const {
  if (!sendsMetadata_) return 0;
  traffic += bytes;
  return bytes;
}

Cycle Guard::seal(Message &message, Cycle now) {
  const Node from = message.from;
  const Node to = message.to;
  Pair &pair = pairOf(from, to);
  const PadBuffers::Pad pad = pads_[from].send(peerIndex(from, to), now);
  ++*outcomes_[0][unsigned(pad.outcome)];
  pair.sealedAt = std::max(pair.sealedAt, pad.readyAt);
  message.forAnyReceiver = pad.forAnyReceiver;

  uint64_t &counter = pad.forAnyReceiver ? commonCounters_[from] : pair.counter;
  message.counter = counter;
  ++counter;
  message.bytes += charge(idBytes_, counterBytes + senderBytes);

  if (pair.open && message.transferBlocks > 1) closeEarly(pair);
  if (!pair.open) {
    unsigned limit = 1;
    if (batches_) limit = message.transferBlocks > 1 ? message.transferBlocks : batchSize_;
    pair.open = pool_.copyOf({from, to, begun_, message.account, limit});
    ++begun_;
    ++unacknowledged_;
  }

  Batch &batch = *pair.open;
  message.batch = &batch;
  if (wire_) batch.packets.push_back({message.counter, message.forAnyReceiver, message.data});
  ++batch.length;
  if (batch.length == batch.limit) {
    message.bytes += charge(macBytes_, macBytes + (batches_ ? lengthBytes : 0));
    close(pair);
  } else if (!pair.timing) {
    pair.timing = true;
    timeline_.at<&Guard::timeOut>(pair.sealedAt + timeout_, this, &pair);
  }
  return pair.sealedAt;
}

void Guard::close(Pair &pair) {
  Batch &batch = *pair.open;
  pair.open = nullptr;
  batch.closed = true;
  ++macs_;
  if (!wire_) return;

  if (const std::optional<Wire::Alarm> alarm = wire_->carry(batch.from, batch.to, batch.packets))
    onAlarm(batch.from, batch.to, *alarm);
  injected_ = wire_->injected();
}

/// The MAC goes by itself, and may overtake messages that wait for their pads.
void Guard::closeEarly(Pair &pair) {
  Batch *batch = pair.open;
  const Account caller = counters_.current();
  counters_.charge(batch->account);

  close(pair);
  ++earlyMacs_;
  batch->awaitsMac = true;
  links_.sendBare(batch->from, batch->to, charge(macBytes_, macBytes + lengthBytes), [this, batch] {
    batch->awaitsMac = false;
    verifyIfWhole(batch);
  });
  counters_.charge(caller);
}

void Guard::timeOut(Pair *pair) {
  const Cycle due = pair->sealedAt + timeout_;
  if (pair->open && due > timeline_.now()) {
    timeline_.at<&Guard::timeOut>(due, this, pair);
    return;
  }
  pair->timing = false;
  if (pair->open) closeEarly(*pair);
}

Cycle Guard::open(Message &message, Cycle now) {
  Pair &pair = pairOf(message.from, message.to);
  const PadBuffers::Pad pad = pads_[message.to].receive(peerIndex(message.to, message.from), now,
                                                        message.counter, message.forAnyReceiver);
  ++*outcomes_[1][unsigned(pad.outcome)];

  auto *batch = static_cast<Batch *>(message.batch);
  pair.openedAt = std::max(pair.openedAt, pad.readyAt);
  batch->lastAt = pair.openedAt;
  ++batch->opened;
  verifyIfWhole(batch);
  return pair.openedAt;
}

void Guard::verifyIfWhole(Batch *batch) {
  if (batch->closed && !batch->awaitsMac && batch->opened == batch->length)
    timeline_.at<&Guard::acknowledge>(std::max(batch->lastAt, timeline_.now()) + macCycles_, this, batch);
}

void Guard::acknowledge(Batch *batch) {
  counters_.charge(batch->account);
  if (!sendsMetadata_) {
    retire(batch);
    return;
  }
  links_.sendBare(batch->to, batch->from, charge(ackBytes_, ackBytes), [this, batch] { retire(batch); });
}

void Guard::retire(Batch *batch) {
  --unacknowledged_;
  for (Waiter &waiter : waiters_)
    if (batch->serial < waiter.serialsBelow) --waiter.left;
  pool_.giveBack(batch);

  // A later waiter waits for all that an earlier one does.
  while (!waiters_.empty() && waiters_.front().left == 0) {
    const std::function<void()> done = std::move(waiters_.front().done);
    waiters_.pop_front();
    done();
  }
}

void Guard::settle(std::function<void()> done) {
  if (unacknowledged_ == 0) {
    done();
    return;
  }
  waiters_.push_back({begun_, unacknowledged_, std::move(done)});
  for (Pair &pair : pairs_)
    if (pair.open) closeEarly(pair);
}

} // namespace parapet::sim::otp
