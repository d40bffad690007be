#include "driver-shim/report/busy_time.h"

#include <boost/icl/interval_set.hpp>
#include <boost/icl/right_open_interval.hpp>

namespace parapet::driver {

struct BusyTime::Spans {
  using Span = boost::icl::right_open_interval<sim::Cycle>;
  boost::icl::interval_set<sim::Cycle, std::less, Span> all;
};

BusyTime::BusyTime() : spans_(std::make_unique<Spans>()) {}

BusyTime::~BusyTime() = default;

sim::Cycle BusyTime::add(sim::Cycle start, sim::Cycle end) {
  if (start == end) return 0;

  const Spans::Span span(start, end);
  sim::Cycle added = end - start;
  for (auto [overlap, last] = spans_->all.equal_range(span); overlap != last; ++overlap)
    added -= length(*overlap & span);

  spans_->all += span;
  return added;
}

} // namespace parapet::driver
