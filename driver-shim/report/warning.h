// A result that is right, but probably not what the user meant.
#pragma once

#include <optional>
#include <string>

namespace parapet::driver {

struct Warning {
  std::string kind; ///< For scripts: "launch-error", "no-secret", ...
  std::string message;

  bool operator==(const Warning &) const = default;

  static void fields(auto &&visit, auto &...each) {
    visit("kind", each.kind...);
    visit("message", each.message...);
  }
};

inline std::optional<Warning> warningIf(const char *kind, std::optional<std::string> message) {
  if (!message) return std::nullopt;
  return Warning{kind, std::move(*message)};
}

} // namespace parapet::driver
