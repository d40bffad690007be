// The results, as a timeline.
#include "driver-shim/report/protocol.h"
#include "tools/parapet/results.h"

#include <fmt/format.h>
#include <queue>
#include <set>

namespace parapet::tools {
namespace {

using nlohmann::json;

/// Events on one track must not overlap, so each takes the first that is free. They come in the order of their starts.
class Tracks {
public:
  /// Nothing if all are busy.
  std::optional<size_t> takeFree(uint64_t start) {
    while (!busy_.empty() && busy_.top().first <= start) {
      free_.insert(busy_.top().second);
      busy_.pop();
    }

    if (free_.empty()) return std::nullopt;
    return free_.extract(free_.begin()).value();
  }
  void occupy(size_t track, uint64_t end) { busy_.emplace(end, track); }

private:
  using Use = std::pair<uint64_t, size_t>; ///< Its end, and the track.

  std::priority_queue<Use, std::vector<Use>, std::greater<>> busy_;
  std::set<size_t> free_;
};

class TracePrinter {
public:
  TracePrinter(FILE *file, double cyclesPerMicrosecond)
      : file_(file), cyclesPerMicrosecond_(cyclesPerMicrosecond) {}

  void add(const json &activity, const std::string &category, const char *nameKey) {
    const unsigned device = activity["device"];
    const uint64_t start = activity["start"];
    const uint64_t cycles = activity["cycles"];
    Tracks &tracks = tracks_[{device, category}];
    std::optional<size_t> track = tracks.takeFree(start);
    if (!track) track = newTrack(device, category);
    tracks.occupy(*track, start + cycles);

    print({{"ph", "X"},
           {"name", activity[nameKey]},
           {"cat", category},
           {"pid", device + 1},
           {"tid", *track},
           {"ts", double(start) / cyclesPerMicrosecond_},
           {"dur", double(cycles) / cyclesPerMicrosecond_},
           {"args", activity}});
  }

private:
  size_t newTrack(unsigned device, const std::string &category) {
    ++trackCount_;
    print({{"ph", "M"},
           {"name", "process_name"},
           {"pid", device + 1},
           {"args", {{"name", fmt::format("GPU {}", device)}}}});
    print({{"ph", "M"},
           {"name", "thread_name"},
           {"pid", device + 1},
           {"tid", trackCount_},
           {"args", {{"name", category}}}});
    return trackCount_;
  }

  void print(const json &event) {
    std::fputs((separator_ + driver::toText(event)).c_str(), file_);
    separator_ = ",";
  }

  FILE *file_;
  double cyclesPerMicrosecond_;
  std::map<std::pair<unsigned, std::string>, Tracks> tracks_;
  size_t trackCount_ = 0;
  const char *separator_ = "";
};

} // namespace

void printTrace(FILE *file, const Results &results, const std::filesystem::path &session) {
  std::fputs(R"({"displayTimeUnit":"ns","format":1,"traceEvents":[)", file);
  TracePrinter printer(file, results.configuration.options["gpu.clock_mhz"]);

  for (const auto &[kind, category, nameKey] :
       {std::array{"kernel", "kernels", "name"}, std::array{"copy", "copies", "direction"}}) {
    std::multimap<uint64_t, std::string> byStart;
    forEachActivity(session, kind, [&](const json &each) { byStart.emplace(each["start"], each.dump()); });
    for (const auto &[start, text] : byStart) printer.add(json::parse(text), category, nameKey);
  }

  std::fputs("]}\n", file);
}

} // namespace parapet::tools
