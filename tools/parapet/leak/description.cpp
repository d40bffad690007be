// A kernel's verdict, for people.
#include "tools/parapet/leak/verdict.h"
#include "tools/parapet/numbers.h"

#include <fmt/format.h>

namespace parapet::tools {
namespace {

using nlohmann::json;

std::string rangeText(const json &range) {
  if (range["least"] == range["most"]) return grouped(range["least"]);
  return grouped(range["least"]) + " to " + grouped(range["most"]);
}

const char *dependenceText(const json &kernel) {
  if (kernel["verdict"] == "leaks") return "DEPENDS";
  // A statistical test can only fail to find a dependence.
  if (kernel.contains("welch_t")) return "shows no dependence";
  return "does not depend";
}

std::string headlineText(const json &kernel) {
  const std::string name = kernel["kernel"];
  if (kernel["verdict"] == "untested")
    return fmt::format("{} could not be tested: {}", name, kernel["reason"].get<std::string>());

  const char *subject = kernel["verdict"] == "leaks" && !kernel["time_depends"] ? "trace" : "time";
  return fmt::format("the {} of {} {} on its secret of {}", subject, name, dependenceText(kernel),
                     counted(kernel["secret_bytes"], "byte"));
}

const char *secretOriginText(const json &secret) {
  if (secret["how"] == "read") return "read through";
  if (secret["how"] == "assigned") return "assigned to";
  return "of";
}

std::string secretsText(const json &kernel) {
  std::vector<std::string> names;
  for (const json &secret : kernel["secrets"])
    names.push_back(fmt::format("{} {} '{}'", counted(secret["bytes"], "byte"), secretOriginText(secret),
                                secret["name"].get<std::string>()));
  return fmt::format("varied: {}", fmt::join(names, ", "));
}

std::string timesText(const json &kernel) {
  std::vector<std::string> parts;
  size_t repeats = 0;
  for (const char *name : {"fixed", "random", "chosen"}) {
    repeats += kernel["samples"][name].size();
    if (!kernel[name].is_null())
      parts.push_back(fmt::format("{} {} {}", rangeText(kernel[name]),
                                  parts.empty() ? "cycles with the secret" : "with it", name));
  }

  const std::string welch =
      kernel.contains("welch_t") ? fmt::format("; Welch's t is {:.1f}", kernel["welch_t"].get<double>()) : "";
  return fmt::format("{} of launch {}: {}{}", counted(repeats, "repeat"), grouped(kernel["launch"]),
                     fmt::join(parts, ", "), welch);
}

std::string lineText(const json &line) {
  const std::string file = line["file"];
  const std::string place = file.empty() ? "(no line information)" : file + ":" + line["line"].dump();
  const std::string start = place + ": " + line["subject"].get<std::string>();

  if (line["verdict"] == "undecided") {
    if (line["kind"] == "division" || line["kind"] == "hint")
      return start + " is reached by the secret, and a card's time for it may vary";
    return start + " is reached by the secret, but none of the secrets that were tried changed it";
  }

  std::string text = start + " depends on the secret, and is " + (line["hidden"] ? "hidden" : "NOT HIDDEN");
  for (const auto &[unit, singular] : {std::pair("requests", "request"), std::pair("passes", "pass")}) {
    if (!line.contains(unit)) continue;

    const json &work = line[unit];
    const std::string amount =
        fmt::format("{} {}", grouped(work["fixed"]), work["fixed"] == 1 ? singular : unit);
    const bool isConstant = work["least"] == work["fixed"] && work["most"] == work["fixed"];
    if (isConstant)
      text += fmt::format(": always {}{}", amount, line["hidden"] ? "" : ", but not the same ones");
    else
      text += fmt::format(": {} with the secret fixed, {} with others", amount, rangeText(work));
  }
  return text;
}

} // namespace

std::string describeKernel(const json &kernel) {
  std::vector<std::string> rows{headlineText(kernel)};
  if (kernel.contains("samples")) {
    rows.push_back(secretsText(kernel));
    rows.push_back(timesText(kernel));
    if (kernel["faulted"] != 0)
      rows.push_back(grouped(kernel["faulted"]) + " more faulted, and are left out");
    if (kernel["stopped"] != 0)
      rows.push_back(grouped(kernel["stopped"]) + " more did not end, and were stopped");
  }
  if (kernel["launches"] > 1)
    rows.push_back(fmt::format("{} of the {} launches that reached a secret were repeated",
                               grouped(kernel["tested_launches"]), grouped(kernel["launches"])));

  for (const json &line : kernel["lines"]) rows.push_back(lineText(line));
  const auto isLeak = [](const json &line) { return line["verdict"] == "leaks"; };
  if (kernel["verdict"] == "leaks" && std::ranges::none_of(kernel["lines"], isLeak))
    rows.emplace_back("No branch, address or bank conflict explains it.");

  return fmt::format("{}", fmt::join(rows, "\n  "));
}

} // namespace parapet::tools
