// Event counters. Like options, each is declared once, beside the code that counts.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <unordered_map>
#include <vector>

namespace parapet::sim {

struct Counter {
  Counter(std::string_view name, std::string_view help);

  /// The help text of every declared counter, by name.
  static const std::map<std::string, std::string_view> &all();

  std::string_view name;
};

/// Gives a counter's total over all the processes of a run.
using CounterTotals = std::function<uint64_t(const Counter &)>;

/// Whom counts are charged to: a launch. Each request and message carries the account of the work that made it.
using Account = uint32_t;
/// For the host's copies, and for launches whose own counts nobody has asked for.
constexpr Account noAccount = 0;

/// The counts of one simulated system. Components keep the reference, and add to it directly.
///
/// Whatever the counters gain goes to the current account too. So a component that serves requests from a queue
/// calls charge() with each one's account, before it counts anything or makes further requests for it.
class Counters {
public:
  using ByName = std::map<std::string_view, uint64_t>;

  Counters() { totals_.reserve(Counter::all().size()); }
  Counters(const Counters &) = delete;

  uint64_t &operator[](const Counter &counter);
  /// Of the counters that some component uses.
  const std::map<std::string_view, uint64_t &> &values() const { return byName_; }

  Account open();
  Account current() const { return current_; }
  void charge(Account account) {
    if (account != current_) [[unlikely]]
      switchTo(account);
  }
  /// The account's counts that are not 0. What is charged to it later is only in the totals.
  ByName close(Account account);

  /// For a later event that goes on with the work that is being charged now.
  auto continuing(auto action) {
    return [this, account = current_, action = std::move(action)] {
      charge(account);
      action();
    };
  }

private:
  /// In the order of `totals_`. While an account is current, it holds its counts less the totals.
  using Balances = std::vector<uint64_t>;

  void switchTo(Account account);

  std::vector<uint64_t> totals_; ///< It never moves, since it has room for every counter.
  std::map<std::string_view, uint64_t &> byName_;
  std::unordered_map<Account, Balances> accounts_;
  Account current_ = noAccount;
  Balances *currentBalances_ = nullptr; ///< Null unless the current account is open.
  Account latest_ = noAccount;
};

} // namespace parapet::sim
