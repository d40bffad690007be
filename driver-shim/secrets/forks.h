// Repeating work from one state of the process, in forks that end without returning to the program.
#pragma once

#include <cstdint>
#include <functional>
#include <optional>
#include <span>

namespace parapet::driver {

/// Makes `count` forks, as many at once as there are cores, or fewer if `wantsMore` says so. In each fork it returns
/// that fork's number. Here it returns nothing, when all have ended.
std::optional<uint64_t> forkEach(uint64_t count, const std::function<bool()> &wantsMore);

/// Zeroed memory that a process shares with the forks that it makes later.
class SharedBytes {
public:
  /// Throws Unsupported if there is no room.
  explicit SharedBytes(size_t bytes);
  SharedBytes(const SharedBytes &) = delete;
  ~SharedBytes();

  template <class T> std::span<T> as() const { return {static_cast<T *>(memory_), bytes_ / sizeof(T)}; }

private:
  void *memory_;
  size_t bytes_;
};

} // namespace parapet::driver
