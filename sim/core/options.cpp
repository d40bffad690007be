#include "sim/core/options.h"

#include "sim/core/error.h"
#include "sim/core/registration.h"
#include "sim/core/text.h"
#include "sim/core/units.h"

#include <algorithm>
#include <charconv>
#include <cmath>
#include <fmt/format.h>
#include <optional>

namespace parapet::sim {
namespace {

std::map<std::string, const Option *> &declared() {
  static std::map<std::string, const Option *> options;
  return options;
}

template <class Number> std::optional<Number> parseNumber(std::string_view text) {
  std::string digits = normalised(text);
  std::erase(digits, '_');

  Number value{};
  const char *last = digits.data() + digits.size();
  const auto [end, error] = std::from_chars(digits.data(), last, value);
  if (error != std::errc() || end != last) return std::nullopt;
  return value;
}

/// Also takes 1e9 and 1.5 (with a unit), as long as the result is whole.
std::optional<uint64_t> parseWhole(std::string_view text, uint64_t unit) {
  if (const auto exact = parseNumber<uint64_t>(text); exact && unit == 1) return exact;

  const double value = parseNumber<double>(text).value_or(-1) * double(unit);
  if (!(value >= 0 && value < 0x1p63) || value != std::floor(value)) return std::nullopt;
  return uint64_t(value);
}

} // namespace

Option::Option(std::string name, OptionValue defaultValue, std::string help)
    : name(std::move(name)), help(std::move(help)), defaultValue(std::move(defaultValue)) {
  if (!declared().emplace(this->name, this).second) noteRegisteredTwice("option", this->name);
}

const std::map<std::string, const Option *> &Option::all() { return declared(); }

std::string Option::print(const OptionValue &value) const {
  return std::visit([](const auto &held) { return fmt::format("{}", held); }, value);
}

void Option::reject(std::string_view text) const {
  throw ConfigurationError(fmt::format("{} cannot be '{}'; it takes {}", name, text, range()));
}

IntegerOption::IntegerOption(std::string name, Value defaultValue, Value least, Value most, std::string help)
    : Option(std::move(name), defaultValue, std::move(help)), least_(least), most_(most) {}

OptionValue IntegerOption::parse(std::string_view text) const {
  const auto value = parseWhole(text, 1);
  if (!value || *value < least_ || *value > most_) reject(text);
  return *value;
}

std::string IntegerOption::range() const { return fmt::format("{} to {}", print(least_), print(most_)); }

OptionValue SizeOption::parse(std::string_view text) const {
  static const std::map<std::string, uint64_t> units{{"", 1},      {"b", 1},    {"k", KiB},  {"kb", KiB},
                                                     {"kib", KiB}, {"m", MiB},  {"mb", MiB}, {"mib", MiB},
                                                     {"g", GiB},   {"gb", GiB}, {"gib", GiB}};
  const std::string lower = normalised(text);
  const size_t split = lower.find_last_of("0123456789") + 1;
  const auto unit = units.find(normalised(lower.substr(split)));

  const auto value = unit == units.end() ? std::nullopt : parseWhole(lower.substr(0, split), unit->second);
  if (!value || *value < least_ || *value > most_) reject(text);
  return *value;
}

std::string SizeOption::print(const OptionValue &value) const {
  const uint64_t bytes = std::get<uint64_t>(value);
  for (const auto &[unit, symbol] : {std::pair{GiB, "GiB"}, {MiB, "MiB"}, {KiB, "KiB"}})
    if (bytes != 0 && bytes % unit == 0) return fmt::format("{}{}", bytes / unit, symbol);
  return fmt::format("{}", bytes);
}

RealOption::RealOption(std::string name, Value defaultValue, Value least, Value most, std::string help)
    : Option(std::move(name), defaultValue, std::move(help)), least_(least), most_(most) {}

OptionValue RealOption::parse(std::string_view text) const {
  const auto value = parseNumber<double>(text);
  if (!value || !(*value >= least_ && *value <= most_)) reject(text);
  return *value;
}

std::string RealOption::range() const { return fmt::format("{} to {}", least_, most_); }

FlagOption::FlagOption(std::string name, Value defaultValue, std::string help)
    : Option(std::move(name), defaultValue, std::move(help)) {}

OptionValue FlagOption::parse(std::string_view text) const {
  const std::string word = normalised(text);
  if (word == "true" || word == "on" || word == "yes" || word == "1") return true;
  if (word == "false" || word == "off" || word == "no" || word == "0") return false;
  reject(text);
}

std::string FlagOption::range() const { return "true or false"; }

ChoiceOption::ChoiceOption(std::string name, std::vector<std::string> choices, std::string help)
    : Option(std::move(name), choices.front(), std::move(help)), choices_(std::move(choices)) {}

OptionValue ChoiceOption::parse(std::string_view text) const {
  std::string word = normalised(text);
  if (std::ranges::find(choices_, word) == choices_.end()) reject(text);
  return word;
}

std::string ChoiceOption::range() const { return fmt::format("{}", fmt::join(choices_, " or ")); }

namespace {

std::vector<const ProtectionOption *> &protectionOptions() {
  static std::vector<const ProtectionOption *> declared;
  return declared;
}

} // namespace

ProtectionOption::ProtectionOption(const Option &option, std::vector<std::string> groups)
    : option(option), groups(std::move(groups)) {
  protectionOptions().push_back(this);
}

const std::vector<const ProtectionOption *> &ProtectionOption::all() { return protectionOptions(); }

void Configuration::set(std::string_view key, std::string_view text) {
  const auto found = declared().find(normalised(key));
  if (found == declared().end()) {
    std::vector<std::string> names;
    for (const auto &[name, option] : declared()) names.push_back(name);
    throw ConfigurationError(unknownName("option key", key, names));
  }

  values_[found->second] = found->second->parse(text);
}

const OptionValue &Configuration::valueOf(const Option &option) const {
  const auto found = values_.find(&option);
  return found == values_.end() ? option.defaultValue : found->second;
}

} // namespace parapet::sim
