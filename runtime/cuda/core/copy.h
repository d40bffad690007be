// The copy and the fill that all of CUDA's many forms come down to.
#pragma once

#include "runtime/cuda/core/state.h"

namespace parapet::cuda {

/// One end of a copy, as the program names it.
struct Place {
  const void *pointer;
  uint64_t rowPitch = 0, slicePitch = 0;
};

/// The stream of an asynchronous call, or nothing for a call that waits.
using Order = std::optional<cudaStream_t>;
constexpr Order blocking = std::nullopt;

void copy(Place to, Place from, driver::Extent extent, cudaMemcpyKind kind, Order order);
/// Runs a copy between two devices. The blocking form is ordered with all work of both, and of the current device.
void betweenPeers(int first, int second, Order order, const std::function<void()> &copying);
void fill(Place to, driver::Extent extent, std::vector<std::byte> pattern, Order order);

} // namespace parapet::cuda
