// Streams, and host functions in them.
#include "runtime/cuda/stream.h"

#include <algorithm>
#include <utility>

namespace parapet::cuda {
namespace {

Stream &threadStream(Device &device) {
  return device.threadStreams.try_emplace(threadId(), Stream{device.index, driver::Queue(device.context)})
      .first->second;
}

/// What must end for the stream to be idle.
driver::Event tailOf(Stream &stream) {
  forbidCapture(stream);
  requireOpen(stream);
  const bool waitsForOthers = stream.legacy && !deviceAt(stream.device).blockingWork.empty();
  return waitsForOthers ? submit(stream, driver::Marker{}) : stream.queue.last();
}

} // namespace

Stream &streamOf(cudaStream_t handle) {
  if (!handle) handle = thisThread().perThreadDefault ? cudaStreamPerThread : cudaStreamLegacy;
  if (handle == cudaStreamLegacy) return currentDevice().legacyStream;
  if (handle == cudaStreamPerThread) return threadStream(currentDevice());

  Stream &stream = state().streams[handle];
  deviceAt(stream.device).requireHealthy();
  return stream;
}

void requireOpen(const Stream &stream) {
  if (!stream.legacy) return;
  Device &device = deviceAt(stream.device);

  std::erase_if(device.blockingCaptures, [](const auto &capture) { return capture.expired(); });
  for (const auto &capture : device.blockingCaptures) capture.lock()->invalid = true;
  require(device.blockingCaptures.empty(), cudaErrorStreamCaptureImplicit);
}

driver::Event submit(Stream &stream, driver::Work work, std::vector<driver::Event> after) {
  if (stream.capturing()) {
    record(stream, std::move(work));
    return nullptr;
  }

  Device &device = deviceAt(stream.device);
  requireOpen(stream);

  // The legacy stream and the blocking streams wait for each other.
  const bool blocking = !stream.legacy && (stream.flags & cudaStreamNonBlocking) == 0;
  if (stream.legacy)
    for (auto &[id, newest] : std::exchange(device.blockingWork, {})) after.push_back(std::move(newest));
  if (blocking) after.push_back(device.legacyStream.queue.last());

  driver::Event event = stream.queue.enqueue(std::move(work), after);
  if (blocking) device.blockingWork[stream.id] = stream.queue.last();
  return event;
}

bool isIdle(const Stream &stream) {
  const auto hasEnded = [](const driver::Event &work) { return !work || work->ended(); };
  if (!hasEnded(stream.queue.last())) return false;

  const Device &device = deviceAt(stream.device);
  if (stream.legacy)
    return std::ranges::all_of(device.blockingWork,
                               [&](const auto &entry) { return hasEnded(entry.second); });
  return (stream.flags & cudaStreamNonBlocking) != 0 || hasEnded(device.legacyStream.queue.last());
}

void finish(int device, const driver::Event &work) {
  // Only a host function that waits for its own stream can wait for ever.
  require(driver::wait(work), cudaErrorNotPermitted);
  deviceAt(device).requireHealthy();
  require(!work || !work->failed(), cudaErrorLaunchFailure);
}

cudaError_t query(int device, const driver::Event &work) {
  if (!driver::poll(work)) return cudaErrorNotReady;
  finish(device, work);
  return cudaSuccess;
}

} // namespace parapet::cuda

using namespace parapet;
using namespace parapet::cuda;

cudaError_t cudaStreamCreate(cudaStream_t *stream) { return cudaStreamCreateWithFlags(stream, 0); }

cudaError_t cudaStreamCreateWithFlags(cudaStream_t *stream, unsigned flags) {
  return api([&] {
    require(stream && (flags & ~cudaStreamNonBlocking) == 0);
    Device &device = currentDevice();
    *stream = state().streams.add({device.index, driver::Queue(device.context), flags});
  });
}

// The device has one priority, to which CUDA clamps all others.

cudaError_t cudaStreamCreateWithPriority(cudaStream_t *stream, unsigned flags, int) {
  return cudaStreamCreateWithFlags(stream, flags);
}

cudaError_t cudaDeviceGetStreamPriorityRange(int *least, int *greatest) {
  return api([&] {
    requireAnyDevice();
    for (int *priority : {least, greatest})
      if (priority) *priority = 0;
  });
}

cudaError_t cudaStreamGetPriority(cudaStream_t stream, int *priority) {
  return api([&] {
    streamOf(stream);
    at(priority) = 0;
  });
}

cudaError_t cudaStreamGetFlags(cudaStream_t stream, unsigned *flags) {
  return api([&] { at(flags) = streamOf(stream).flags; });
}

cudaError_t cudaStreamGetId(cudaStream_t stream, unsigned long long *id) {
  return api([&] { at(id) = streamOf(stream).id; });
}

cudaError_t cudaStreamGetDevice(cudaStream_t stream, int *device) {
  return api([&] { at(device) = streamOf(stream).device; });
}

cudaError_t cudaStreamDestroy(cudaStream_t handle) {
  return api([&] {
    Stream &stream = state().streams[handle];
    Device &device = deviceAt(stream.device);
    const auto &last = stream.queue.last();
    if (last && last->ended()) device.blockingWork.erase(stream.id);

    state().streams.remove(handle);
    device.requireHealthy();
  });
}

cudaError_t cudaStreamSynchronize(cudaStream_t handle) {
  return api([&] {
    Stream &stream = streamOf(handle);
    finish(stream.device, tailOf(stream));
  });
}

cudaError_t cudaStreamQuery(cudaStream_t handle) {
  return api([&] {
    Stream &stream = streamOf(handle);
    return query(stream.device, tailOf(stream));
  });
}

cudaError_t cudaStreamAddCallback(cudaStream_t handle, cudaStreamCallback_t callback, void *data,
                                  unsigned flags) {
  return api([&] {
    require(callback && flags == 0);
    Stream &stream = streamOf(handle);
    forbidCapture(stream);

    const auto call = [=, &device = deviceAt(stream.device)](bool failed) {
      const cudaError_t fault = device.context.fault ? device.stickyError() : cudaErrorLaunchFailure;
      callback(handle, failed ? fault : cudaSuccess, data);
    };
    submit(stream, driver::HostCall{call});
  });
}

cudaError_t cudaLaunchHostFunc(cudaStream_t stream, cudaHostFn_t function, void *data) {
  return api([&] {
    require(function);

    const auto call = [=](bool failed) {
      if (!failed) function(data);
    };
    submit(streamOf(stream), driver::HostCall{call});
  });
}
