// Where in its host code the program called Parapet.
#pragma once

#include "sim/ptx/exec/source_location.h"

namespace parapet::driver {

class HostStack {
public:
  /// Quick: nothing is looked up until it is wanted.
  static HostStack here();

  struct Place {
    sim::ptx::SourceLocation source; ///< Empty unless the program has line tables.
    std::string text;                ///< "app.cu:12 in main", or less. Empty if nothing is known.
  };
  /// The innermost frame that is neither Parapet's nor in a toolkit's header.
  Place describe() const;

private:
  Place symbolize() const;

  std::vector<void *> frames_;
};

} // namespace parapet::driver
