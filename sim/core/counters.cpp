#include "sim/core/counters.h"

#include "sim/core/registration.h"

#include <algorithm>
#include <cassert>

namespace parapet::sim {
namespace {

std::map<std::string, std::string_view> &declaredCounters() {
  // A process may report after its destructors have run, if its last output meets a closed pipe.
  static auto &counters = *new std::map<std::string, std::string_view>;
  return counters;
}

} // namespace

Counter::Counter(std::string_view name, std::string_view help) {
  const auto [entry, isNew] = declaredCounters().emplace(name, help);
  if (!isNew) noteRegisteredTwice("counter", name);
  this->name = entry->first;
}

const std::map<std::string, std::string_view> &Counter::all() { return declaredCounters(); }

uint64_t &Counters::operator[](const Counter &counter) {
  if (const auto known = byName_.find(counter.name); known != byName_.end()) return known->second;

  assert(totals_.size() < totals_.capacity() && "counters must be declared before the system is built");
  return byName_.emplace(counter.name, totals_.emplace_back()).first->second;
}

Account Counters::open() {
  ++latest_;
  if (latest_ == noAccount) ++latest_; // The numbers have wrapped.
  accounts_[latest_] = {};
  return latest_;
}

void Counters::switchTo(Account account) {
  const auto settle = [&](auto operation) {
    if (!currentBalances_) return;
    currentBalances_->resize(totals_.size());
    std::ranges::transform(*currentBalances_, totals_, currentBalances_->begin(), operation);
  };

  settle(std::plus());

  const auto found = accounts_.find(account);
  current_ = account;
  currentBalances_ = found == accounts_.end() ? nullptr : &found->second;
  settle(std::minus());
}

Counters::ByName Counters::close(Account account) {
  charge(noAccount);
  const auto closed = accounts_.extract(account);
  if (!closed) return {};

  ByName counts;
  const Balances &balances = closed.mapped();
  for (const auto &[name, total] : byName_) {
    const size_t index = &total - totals_.data();
    if (index < balances.size() && balances[index] != 0) counts.emplace(name, balances[index]);
  }
  return counts;
}

} // namespace parapet::sim
