#include "runtime/cuda/core/settings.h"

#include <algorithm>
#include <bit>

namespace parapet::cuda {
namespace {

constexpr size_t largestStack = 512 * sim::KiB;
constexpr size_t deepestLaunch = 24;
constexpr size_t largestFetch = 128;

size_t &settingOf(Context &context, cudaLimit limit) {
  const auto found = context.limits.find(limit);
  require(found != context.limits.end(), cudaErrorUnsupportedLimit);
  require(limit != cudaLimitDevRuntimeSyncDepth || Session::current().limits().computeCapability < 90,
          cudaErrorUnsupportedLimit);
  return found->second;
}

} // namespace

bool areValidFlags(unsigned flags) {
  constexpr unsigned known =
      cudaDeviceScheduleMask | cudaDeviceMapHost | cudaDeviceLmemResizeToMax | cudaDeviceSyncMemops;
  return (flags & ~known) == 0 && std::popcount(flags & cudaDeviceScheduleMask) <= 1;
}

void setFlags(Context &context, unsigned flags) {
  require(areValidFlags(flags));
  context.flags = flags | cudaDeviceMapHost;
}

size_t limitOf(Context &context, cudaLimit limit) { return settingOf(context, limit); }

void setLimit(Context &context, cudaLimit limit, size_t value) {
  size_t &setting = settingOf(context, limit);
  driver::drain(context.core);

  if (limit == cudaLimitMallocHeapSize) {
    require(!context.core.hasHeap());
    require(value <= context.core.freeBytes(), cudaErrorMemoryAllocation);
    context.core.heapBytes = value;
  } else if (limit == cudaLimitStackSize) {
    require(value <= largestStack);
    // Frames here are not the size of a real card's, so a limit that is tuned for one must not bite.
    context.core.stackBytes = std::max<size_t>(context.core.stackBytes, 2 * value);
  } else if (limit == cudaLimitPrintfFifoSize) {
    require(!context.core.hasPrinted());
  } else if (limit == cudaLimitDevRuntimeSyncDepth) {
    require(value <= deepestLaunch);
  } else if (limit == cudaLimitMaxL2FetchGranularity) {
    require(value <= largestFetch);
  } else if (limit == cudaLimitPersistingL2CacheSize) {
    value = 0; // It is clamped to cudaDeviceProp::persistingL2CacheMaxSize.
  }

  setting = value;
}

void enablePeerAccess(Context &context, ContextHandle peer) {
  require(context.peers.insert(peer).second, cudaErrorPeerAccessAlreadyEnabled);
}

void disablePeerAccess(Context &context, ContextHandle peer) {
  require(context.peers.contains(peer), cudaErrorPeerAccessNotEnabled);
  driver::drain(context.core); // The work that is queued still has access.
  context.peers.erase(peer);
}

void synchronise(Context &context) {
  forbidCapturesIn(context.handle);
  driver::drain(context.core);
  context.requireHealthy();
}

} // namespace parapet::cuda
