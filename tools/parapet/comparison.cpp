#include "tools/parapet/comparison.h"

#include "tools/parapet/numbers.h"
#include "tools/parapet/results.h"
#include "tools/parapet/table.h"
#include "tools/parapet/untimed_share.h"

#include <cassert>
#include <fmt/format.h>
#include <set>

namespace parapet::tools {
namespace {

using nlohmann::json;

bool isWhole(const json &run) {
  return !run["partial"] && run["faulted_launches"] == 0 && run["unsupported"].empty();
}

bool didSameWork(const json &run, const json &baseline) {
  return isWhole(run) && isWhole(baseline) && run["launch_digest"] == baseline["launch_digest"];
}

uint64_t dramBytes(const json &run) {
  return 32 * (counter(run, "dram.sectors_read") + counter(run, "dram.sectors_written"));
}

std::string outcome(const json &run, const json &baseline) {
  if (!run["violations"].empty()) return counted(run["violations"].size(), "violation");
  if (run["exit_status"] != 0) return fmt::format("exit status {}", run["exit_status"].get<int>());
  if (run["faulted_launches"] != 0) return "a kernel faulted";
  if (run["launch_digest"] != baseline["launch_digest"]) return "different kernels";
  return run["warnings"].empty() ? "" : counted(run["warnings"].size(), "warning");
}

/// A run's costs over its baseline's.
class Ratios {
public:
  Ratios(const json &run, const json &baseline, bool comparable) : comparable_(comparable) {
    // run.timed_instructions stops the clock a little after its limit, and in each run at another point.
    const double timed = run["timed_thread_instructions"];
    const double baseTimed = baseline["timed_thread_instructions"];
    if (timed != 0 && run["timed_thread_instructions"] != run["thread_instructions"])
      scale_ = baseTimed / timed;
  }

  std::string added(uint64_t value, uint64_t base) const {
    return comparable_ && base != 0 ? fmt::format("{:+.1f}%", 100 * (of(value, base) - 1)) : "-";
  }
  std::string rateLost(uint64_t time, uint64_t base) const {
    return comparable_ && base != 0 && time != 0 ? fmt::format("{:.1f}%", 100 * (1 - 1 / of(time, base)))
                                                 : "-";
  }

private:
  double of(uint64_t value, uint64_t base) const { return scale_ * double(value) / double(base); }

  bool comparable_;
  double scale_ = 1;
};

struct Columns {
  explicit Columns(const std::vector<ComparedRun> &runs)
      : elapsed(runs[0].results["host_cycles"] != 0), links(counter(runs[0].results, "link.bytes") != 0),
        baselines(std::ranges::any_of(runs, &ComparedRun::baseline)),
        untimed(std::ranges::any_of(
            runs, [](const ComparedRun &run) { return run.results["untimed_share"] != 0; })) {}

  bool elapsed; ///< With a timed host, the kernels are only a part of what is compared.
  bool links, baselines, untimed;
};

Row heading(const Columns &columns) {
  Row row{"PROTECTION", columns.elapsed ? "ELAPSED" : "CYCLES", "SLOWDOWN", "IPC LOST", "DRAM", "EXTRA"};
  if (columns.links) row.insert(row.end(), {"LINKS", "EXTRA"});
  if (columns.untimed) row.emplace_back("UNTIMED");
  if (columns.baselines) row.emplace_back("AGAINST");
  row.emplace_back();
  return row;
}

Row costs(const ComparedRun &compared, const ComparedRun &against, const Columns &columns) {
  const json &run = compared.results;
  const json &base = against.results;
  const Ratios ratios(run, base, compared.hasBaseline && didSameWork(run, base));
  const char *time = columns.elapsed ? "elapsed_cycles" : "cycles";

  Row row{compared.name,
          grouped(run[time]),
          ratios.added(run[time], base[time]),
          ratios.rateLost(run[time], base[time]),
          sizeText(dramBytes(run)),
          ratios.added(dramBytes(run), dramBytes(base))};

  const uint64_t bytes = counter(run, "link.bytes");
  if (columns.links)
    row.insert(row.end(), {sizeText(bytes), ratios.added(bytes, counter(base, "link.bytes"))});
  const std::string share = untimedShareText(run);
  if (columns.untimed) row.push_back(share.empty() ? "-" : share);
  if (columns.baselines) row.push_back(&compared == &against || !compared.hasBaseline ? "" : against.name);
  row.push_back(outcome(run, base));
  return row;
}

/// Those of which some run has over 2% more or less than its baseline.
std::set<std::string> changedCounters(const std::vector<ComparedRun> &runs) {
  std::set<std::string> names;
  for (const ComparedRun &run : runs)
    for (const auto &[name, count] : run.results["counters"].items()) {
      const auto base = double(counter(runs[run.baseline].results, name));
      if (std::abs(count.get<double>() - base) > base / 50) names.insert(name);
    }
  return names;
}

void printCounters(const std::vector<ComparedRun> &runs) {
  std::vector<Row> rows{{"COUNTER"}};
  for (const ComparedRun &run : runs) rows[0].push_back(run.name);

  for (const std::string &name : changedCounters(runs)) {
    Row &row = rows.emplace_back(Row{name});
    for (const ComparedRun &run : runs)
      row.push_back(run.results["counters"].contains(name) ? grouped(counter(run.results, name)) : "-");
  }

  if (rows.size() == 1) return;
  std::fputs("\n", stdout);
  printFigures(rows);
}

} // namespace

void printComparison(const std::vector<ComparedRun> &runs) {
  assert(!runs.empty());

  const Columns columns(runs);
  std::vector<Row> rows{heading(columns)};
  for (const ComparedRun &run : runs) {
    assert(run.baseline < runs.size());
    rows.push_back(costs(run, runs[run.baseline], columns));
  }

  printFigures(rows);
  printCounters(runs);
}

} // namespace parapet::tools
