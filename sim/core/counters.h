// Event counters. Like options, each is declared once, beside the code that counts.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>

namespace parapet::sim {

struct Counter {
  Counter(std::string_view name, std::string_view help) : name(all().emplace(name, help).first->first) {}

  /// The help text of every declared counter, by name.
  static std::map<std::string, std::string_view> &all() {
    static std::map<std::string, std::string_view> declared;
    return declared;
  }

  std::string_view name;
};

/// Gives a counter's total over all the processes of a run.
using CounterTotals = std::function<uint64_t(const Counter &)>;

/// The counts of one simulated system. Components keep the reference, and add to it directly.
class Counters {
public:
  uint64_t &operator[](const Counter &counter) { return values_[counter.name]; }
  const std::map<std::string_view, uint64_t> &values() const { return values_; }

private:
  std::map<std::string_view, uint64_t> values_;
};

} // namespace parapet::sim
