#include "tools/parapet/results.h"

#include "driver-shim/report/protocol.h"

#include <fmt/format.h>
#include <fstream>
#include <set>

namespace parapet::tools {
namespace {

namespace fs = std::filesystem;
using nlohmann::json;

constexpr int resultsFormat = 1;

void add(json &total, const json &more) {
  total = (total.is_null() ? 0 : total.get<uint64_t>()) + more.get<uint64_t>();
}

/// In the order in which their processes began.
std::set<fs::path> reportsIn(const fs::path &session) {
  std::set<fs::path> reports;
  for (const fs::directory_entry &entry : fs::directory_iterator(session))
    if (entry.path().extension() == driver::reportExtension) reports.insert(entry.path());
  return reports;
}

/// Calls `visit(kind, body)` for each record of the kinds that are wanted. False if the process died while it wrote.
template <class Wanted, class Visit> bool readReport(const fs::path &report, Wanted wanted, Visit visit) {
  std::ifstream file(report);
  for (std::string line; std::getline(file, line);) {
    if (file.eof() || !line.starts_with("{\"")) return false;

    const std::string kind = line.substr(2, line.find('"', 2) - 2);
    if (!wanted(kind)) continue;

    json record = json::parse(line, nullptr, false);
    if (record.is_discarded()) return false;
    visit(kind, record.front());
  }
  return true;
}

void addOnce(json &list, json entry) {
  if (std::ranges::find(list, entry) == list.end()) list.push_back(std::move(entry));
}

class Merger {
public:
  Merger() {
    for (const char *key : {"launches", "refused_launches", "dropped_launches", "faulted_launches",
                            "deadlocked_launches", "launch_digest", "cycles", "copy_cycles", "host_cycles",
                            "device_cycles", "busy_cycles", "elapsed_cycles", "warp_instructions",
                            "thread_instructions", "timed_warp_instructions", "timed_thread_instructions"})
      results_[key] = 0U;
    for (const char *key : {"kernels", "copies", "traffic", "violations", "warnings", "unchecked", "unhidden",
                            "lines", "unsupported"})
      results_[key] = json::array();
  }

  void addProcess(const fs::path &report) {
    const uint64_t startsAt = results_["elapsed_cycles"];
    bool final = false;

    const auto isNoActivity = [](const std::string &kind) { return kind != "kernel" && kind != "copy"; };
    const bool whole = readReport(report, isNoActivity, [&](const std::string &kind, json &body) {
      final = kind == "totals" && body["final"];
      if (kind == "totals") {
        addTotals(body);
      } else if (kind == "traffic") {
        add(body["start"], startsAt);
        results_["traffic"].push_back(std::move(body));
      } else if (kind == "violation") {
        addViolation(std::move(body));
      } else {
        addOnce(results_[kind == "warning" ? "warnings" : kind], std::move(body));
      }
    });

    if (!whole || !final) results_["partial"] = true;
  }

  json finish() && {
    for (auto &[place, line] : lines_) results_["lines"].push_back(std::move(line));

    // Many readers of JSON would round a number of 64 bits.
    results_["launch_digest"] = fmt::format("{:016x}", results_["launch_digest"].get<uint64_t>());

    const uint64_t kernels = results_["cycles"];
    const uint64_t device = results_["device_cycles"];
    const uint64_t busy = results_["busy_cycles"];
    const uint64_t elapsed = results_["elapsed_cycles"];
    if (results_["host_cycles"] != 0)
      results_["elapsed_split"] = {{"kernels", kernels},
                                   {"copies", device - kernels},
                                   {"host", busy - device},
                                   {"idle", elapsed - std::min(elapsed, busy)}};

    results_.erase("device_cycles");
    results_.erase("busy_cycles");
    return std::move(results_);
  }

private:
  /// One entry for each kind of violation at each line.
  void addViolation(json violation) {
    const json place =
        violation["file"].get_ref<std::string &>().empty() ? violation["location"] : violation["file"];

    json &violations = results_["violations"];
    const auto [entry, added] = violations_.try_emplace(
        {violation["kind"], violation["access"], place, violation["line"]}, violations.size());
    if (added)
      violations.push_back(std::move(violation));
    else
      add(violations[entry->second]["count"], violation["count"]);
  }

  void addTotals(const json &totals) {
    for (const auto &[key, sum] : totals["sums"].items()) add(results_[key], sum);
    for (const auto &[name, count] : totals["counters"].items()) add(results_["counters"][name], count);

    for (const json &line : totals["lines"]) {
      const auto [entry, added] = lines_.try_emplace({line["file"], line["line"]}, line);
      if (added) continue;
      for (const char *key : {"requests", "l1_misses", "l2_misses"}) add(entry->second[key], line[key]);
    }
  }

  json results_{{"format", resultsFormat}, {"partial", false}, {"counters", json::object()}};
  std::map<std::array<json, 4>, size_t> violations_;
  std::map<std::pair<json, json>, json> lines_;
};

/// As it stands at this depth of a file that is indented by two spaces.
void printIndented(FILE *file, const json &value, unsigned depth) {
  const std::string indent(size_t{2} * depth, ' ');
  for (const char character : driver::toText(value, 2)) {
    putc_unlocked(character, file);
    if (character == '\n') std::fputs(indent.c_str(), file);
  }
}

void printActivities(FILE *file, const fs::path &session, std::string_view kind, unsigned depth) {
  const std::string indent(size_t{2} * depth, ' ');
  bool any = false;
  forEachActivity(session, kind, [&](const json &activity) {
    std::fprintf(file, "%c\n%s  ", any ? ',' : '[', indent.c_str());
    any = true;
    printIndented(file, activity, depth + 1);
  });
  std::fputs(any ? ("\n" + indent + "]").c_str() : "[]", file);
}

} // namespace

uint64_t counter(const json &results, const std::string &name) {
  return results["counters"].value(name, uint64_t{0});
}

void addWarning(json &results, const driver::Warning &warning) {
  addOnce(results["warnings"], {{"kind", warning.kind}, {"message", warning.message}});
}

void say(const std::string &message) { std::fputs(("parapet: " + message + "\n").c_str(), stderr); }

json mergeReports(const fs::path &session) {
  Merger merger;
  for (const fs::path &report : reportsIn(session)) merger.addProcess(report);
  return std::move(merger).finish();
}

void forEachActivity(const fs::path &session, std::string_view kind,
                     const std::function<void(const json &)> &visit) {
  uint64_t elapsed = 0;
  for (const fs::path &report : reportsIn(session)) {
    const uint64_t startsAt = elapsed;

    const auto isWanted = [&](const std::string &each) { return each == kind || each == "totals"; };
    readReport(report, isWanted, [&](const std::string &each, json &body) {
      if (each == "totals") {
        elapsed += body["sums"]["elapsed_cycles"].get<uint64_t>();
        return;
      }
      add(body["start"], startsAt);
      visit(body);
    });
  }
}

void printResults(FILE *file, const json &results, const fs::path &session, unsigned depth) {
  const std::string indent(size_t{2} * depth, ' ');
  char separator = '{';
  for (const auto &[key, value] : results.items()) {
    std::fprintf(file, "%c\n%s  \"%s\": ", separator, indent.c_str(), key.c_str());
    separator = ',';

    if (key == "kernels" || key == "copies")
      printActivities(file, session, key == "kernels" ? "kernel" : "copy", depth + 1);
    else
      printIndented(file, value, depth + 1);
  }
  std::fprintf(file, "\n%s}%s", indent.c_str(), depth == 0 ? "\n" : "");
}

} // namespace parapet::tools
