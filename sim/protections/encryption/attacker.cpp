#include "sim/protections/encryption/attacker.h"

#include "sim/protections/crypto/verify.h"

namespace parapet::sim::encryption {
namespace {

/// From the second on, in the order of MemoryFault.
const std::vector<std::string> kinds{"none", "data", "mac", "counter", "tree", "swap", "replay", "any"};

const ChoiceOption
    faultKind("encryption.fault", kinds,
              "Under crypto.verify, what to do to encrypted memory: flip a bit of data, a MAC, a "
              "counter or a tree node; swap two lines; or replay an old line.");
const IntegerOption faultCount("encryption.faults", 1, 1, 1000000000,
                               "How many such faults each engine gets.");
const IntegerOption faultInterval("encryption.fault_interval", 100, 0, uint64_t{1} << 62,
                                  "Reads from DRAM that pass before each fault.");
const ProtectionOption faultNeedsEngine(faultKind, {"gpu-memory", "cpu-memory"});

} // namespace

bool Attacker::wanted(const Configuration &configuration) {
  if (configuration[faultKind] == "none") return false;
  if (!configuration[crypto::verify]) throw ConfigurationError("encryption.fault needs crypto.verify=true");
  if (configuration.functional)
    throw ConfigurationError("encryption.fault needs a timed run: with --functional nothing reaches DRAM");
  return true;
}

std::optional<std::string> Attacker::missedAttack(const Configuration &configuration,
                                                  const EngineCounters &counters,
                                                  const CounterTotals &totals) {
  if (configuration[faultKind] == "none" || totals(counters.injected) != 0) return std::nullopt;
  return "encryption.fault=" + configuration[faultKind] +
         " never fired: no read from DRAM could meet it after the first " +
         std::to_string(configuration[faultInterval]) + " (encryption.fault_interval)";
}

Attacker::Attacker(Simulation &simulation, const EngineDesign &design, const CounterTree &tree,
                   DramImage &image)
    : design_(design), tree_(tree), image_(image), random_(simulation.configuration.seed),
      kind_(simulation.configuration[faultKind]), next_(chooseFault()),
      left_(kind_ == "none" ? 0 : simulation.configuration[faultCount]),
      interval_(simulation.configuration[faultInterval]),
      injected_(simulation.counters[design.counters->injected]) {}

MemoryFault Attacker::chooseFault() {
  const unsigned named = std::ranges::find(kinds, kind_) - kinds.begin() - 1;
  return MemoryFault(named < memoryFaults ? named : random_() % memoryFaults);
}

void Attacker::beforeWrite(PhysicalAddress line) {
  recordings_[line.value] = {peek(line), image_.peek(tree_.place(line, 0))};
}

void Attacker::beforeRead(PhysicalAddress line, bool readsCounter) {
  const std::optional<PhysicalAddress> other = std::exchange(lastRead_, line);
  if (left_ == 0) return;
  const bool isDue = readsSinceFault_ >= interval_;
  ++readsSinceFault_;
  if (!isDue) return;

  const bool fetchesCounter = readsCounter && !tree_.onChip(line, 0);
  bool meetsFault = true;
  if (next_ == MemoryFault::Counter)
    meetsFault = fetchesCounter;
  else if (next_ == MemoryFault::Tree)
    meetsFault = fetchesCounter && !tree_.onChip(line, 1);
  else if (next_ == MemoryFault::Swap)
    meetsFault = other && other != line;

  if (meetsFault && inject(next_, line, other.value_or(line))) {
    --left_;
    readsSinceFault_ = 0;
  }
  next_ = chooseFault();
}

void Attacker::flipBit(PhysicalAddress address, DramImage::Stored stored) {
  const unsigned bit = random_() % (design_.format->lineBytes * 8);
  stored.bits.words[bit / 64] ^= uint64_t{1} << (bit % 64);
  image_.tamper(address, stored);
}

bool Attacker::inject(MemoryFault fault, PhysicalAddress line, PhysicalAddress other) {
  const DramImage::Stored stored = peek(line);
  switch (fault) {
  case MemoryFault::Data: flipBit(line, stored); break;
  case MemoryFault::Mac: {
    const uint64_t flipped = uint64_t{1} << (random_() % design_.macBits);
    image_.tamper(line, {stored.bits, stored.mac ^ flipped});
    break;
  }
  case MemoryFault::Counter:
  case MemoryFault::Tree: {
    const unsigned level = fault == MemoryFault::Tree ? 1 : 0;
    if (level >= tree_.levels()) return false;
    const NodePlace node = tree_.place(line, level);
    flipBit(node.address, image_.peek(node));
    break;
  }
  case MemoryFault::Swap:
    image_.tamper(line, peek(other));
    image_.tamper(other, stored);
    break;
  case MemoryFault::Replay: {
    const auto recording = recordings_.find(line.value);
    if (recording == recordings_.end()) return false;
    image_.tamper(line, recording->second.line);
    image_.tamper(tree_.place(line, 0).address, recording->second.counters);
    break;
  }
  }

  ++injected_;
  return true;
}

} // namespace parapet::sim::encryption
