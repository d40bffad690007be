// Events. Their times are simulated times.
#include "runtime/cuda/stream.h"

using namespace parapet;
using namespace parapet::cuda;

namespace {

void joinCapture(Stream &stream, const Event &event) {
  const std::shared_ptr<Capture> capture = event.capture.lock();
  require(!stream.legacy, cudaErrorStreamCaptureImplicit);
  require(!stream.capturing() || stream.capture.lock() == capture, cudaErrorStreamCaptureMerge);
  if (stream.device != capture->graph.device) refuse("a graph that spans devices");

  stream.capture = capture;
  capture->tails[stream.id].insert(event.capturedAfter.begin(), event.capturedAfter.end());
}

/// A copy, since another thread may record the event again or destroy it during a wait.
Event toWaitFor(cudaEvent_t handle) {
  const Event &event = state().events[handle];
  if (const std::shared_ptr<Capture> capture = event.capture.lock()) {
    capture->invalid = true;
    throw Failure{cudaErrorCapturedEvent};
  }
  return event;
}

/// The flag for an external event, which is the same for recording and waiting, only matters in a capture.
void checkFlags(unsigned flags, const Stream &stream) {
  static_assert(cudaEventRecordExternal == cudaEventWaitExternal);
  require((flags & ~cudaEventRecordExternal) == 0);
  if (flags != 0 && stream.capturing()) refuse("an external event in a graph");
}

} // namespace

cudaError_t cudaEventCreate(cudaEvent_t *event) { return cudaEventCreateWithFlags(event, cudaEventDefault); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
  return api([&] {
    if ((flags & cudaEventInterprocess) && (flags & cudaEventDisableTiming)) refuse("cudaEventInterprocess");
    require(event && (flags & ~(cudaEventBlockingSync | cudaEventDisableTiming)) == 0);
    *event = state().events.add({currentDevice().index, flags});
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return api([&] { state().events.remove(event); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return cudaEventRecordWithFlags(event, stream, cudaEventRecordDefault);
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t handle, cudaStream_t streamHandle, unsigned flags) {
  return api([&] {
    Stream &stream = streamOf(streamHandle);
    checkFlags(flags, stream);
    Event &event = state().events[handle];
    require(event.device == stream.device, cudaErrorInvalidResourceHandle);

    event.capture = stream.capture;
    if (stream.capturing()) event.capturedAfter = stream.capture.lock()->tails[stream.id];
    event.recorded = stream.capturing() ? nullptr : submit(stream, driver::Marker{});
  });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t streamHandle, cudaEvent_t handle, unsigned flags) {
  return api([&] {
    Stream &stream = streamOf(streamHandle);
    checkFlags(flags, stream);
    const Event &event = state().events[handle];

    if (!event.capture.expired()) {
      joinCapture(stream, event);
      return;
    }

    require(!stream.capturing() || !event.recorded, cudaErrorStreamCaptureIsolation);
    if (event.recorded) submit(stream, driver::Marker{}, {event.recorded});
  });
}

cudaError_t cudaEventSynchronize(cudaEvent_t handle) {
  return api([&] {
    const Event event = toWaitFor(handle);
    finish(event.device, event.recorded);
  });
}

cudaError_t cudaEventQuery(cudaEvent_t handle) {
  return api([&] {
    const Event event = toWaitFor(handle);
    return query(event.device, event.recorded);
  });
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t startHandle, cudaEvent_t endHandle) {
  return api([&] {
    require(milliseconds);
    const Event start = toWaitFor(startHandle);
    const Event end = toWaitFor(endHandle);
    require(start.device == end.device, cudaErrorInvalidResourceHandle);
    for (const Event *event : {&start, &end})
      require(event->recorded && !(event->flags & cudaEventDisableTiming), cudaErrorInvalidResourceHandle);

    for (const Event *event : {&start, &end})
      if (query(event->device, event->recorded) != cudaSuccess) return cudaErrorNotReady;

    const auto cycles = double(int64_t(end.recorded->endedAt - start.recorded->endedAt));
    *milliseconds = float(cycles / Session::current().limits().clockMegahertz / 1000);
    return cudaSuccess;
  });
}
