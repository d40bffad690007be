// Stream capture.
#include "runtime/cuda/stream.h"

#include <cassert>
#include <utility>

namespace parapet::cuda {
namespace {

/// Whether the first stream has waited for all the work of the others.
bool isJoined(const Capture &capture) {
  NodeSet reached = capture.tails.at(capture.origin);
  for (size_t index = capture.graph.nodes.size(); index-- > 0;) {
    if (!reached.contains(index)) return false;
    reached.insert(capture.graph.nodes[index].after.begin(), capture.graph.nodes[index].after.end());
  }

  return true;
}

/// Spoils the captures that `conflicts` picks, and fails if there are any.
template <class Conflicts> void forbidCaptures(Conflicts conflicts) {
  std::erase_if(state().captures, [](const auto &capture) { return capture.expired(); });

  bool hasConflict = false;
  for (const std::weak_ptr<Capture> &entry : state().captures) {
    Capture &capture = *entry.lock();
    if (conflicts(capture)) {
      capture.invalid = true;
      hasConflict = true;
    }
  }

  require(!hasConflict, cudaErrorStreamCaptureUnsupported);
}

void requireMode(cudaStreamCaptureMode mode) { require(unsigned(mode) <= cudaStreamCaptureModeRelaxed); }

/// Null if the stream is not being captured. Asking about the legacy stream while it is closed spoils nothing.
std::shared_ptr<Capture> captureOf(const Stream &stream) {
  if (stream.legacy)
    for (const std::weak_ptr<Capture> &capture : deviceAt(stream.device).blockingCaptures)
      require(capture.expired(), cudaErrorStreamCaptureImplicit);
  return stream.capture.lock();
}

} // namespace

void record(const Stream &stream, driver::Work work) {
  assert(stream.capturing());
  Capture &capture = *stream.capture.lock();
  require(!capture.invalid, cudaErrorStreamCaptureInvalidated);

  std::vector<Node> &nodes = capture.graph.nodes;
  // The new node follows the stream's tail, and becomes its tail.
  NodeSet after = std::exchange(capture.tails[stream.id], NodeSet{nodes.size()});
  nodes.push_back({std::move(work), std::move(after)});
}

void forbidCapture(const Stream &stream) {
  if (!stream.capturing()) return;
  stream.capture.lock()->invalid = true;
  throw Failure{cudaErrorStreamCaptureUnsupported};
}

void forbidCapturesOn(int device) {
  forbidCaptures([&](const Capture &capture) { return capture.graph.device == device; });
}

void forbidUnsafeCall() {
  const cudaStreamCaptureMode ownMode = thisThread().captureMode;
  if (ownMode == cudaStreamCaptureModeRelaxed) return;

  forbidCaptures([&](const Capture &capture) {
    if (capture.thread == threadId()) return capture.mode != cudaStreamCaptureModeRelaxed;
    return capture.mode == cudaStreamCaptureModeGlobal && ownMode == cudaStreamCaptureModeGlobal;
  });
}

} // namespace parapet::cuda

using namespace parapet::cuda;

cudaError_t cudaStreamBeginCapture(cudaStream_t handle, cudaStreamCaptureMode mode) {
  return api([&] {
    requireMode(mode);
    Stream &stream = streamOf(handle);
    require(!stream.legacy, cudaErrorStreamCaptureUnsupported);
    require(!stream.capturing(), cudaErrorIllegalState);

    stream.ownCapture =
        std::make_shared<Capture>(Capture{{stream.device}, stream.id, {{stream.id, {}}}, false, mode});
    stream.capture = stream.ownCapture;

    std::erase_if(state().captures, [](const auto &capture) { return capture.expired(); });
    state().captures.push_back(stream.capture);
    if ((stream.flags & cudaStreamNonBlocking) == 0)
      deviceAt(stream.device).blockingCaptures.push_back(stream.capture);
  });
}

cudaError_t cudaStreamEndCapture(cudaStream_t handle, cudaGraph_t *graph) {
  return api([&] {
    Stream &stream = streamOf(handle);
    at(graph) = nullptr;

    require(stream.capturing(), cudaErrorIllegalState);
    require(stream.ownCapture != nullptr, cudaErrorStreamCaptureUnmatched);
    require(stream.ownCapture->mode == cudaStreamCaptureModeRelaxed ||
                stream.ownCapture->thread == threadId(),
            cudaErrorStreamCaptureWrongThread);

    const std::shared_ptr<Capture> capture = std::move(stream.ownCapture);
    require(!capture->invalid, cudaErrorStreamCaptureInvalidated);
    require(isJoined(*capture), cudaErrorStreamCaptureUnjoined);
    *graph = state().graphs.add(std::move(capture->graph));
  });
}

cudaError_t cudaStreamIsCapturing(cudaStream_t stream, cudaStreamCaptureStatus *status) {
  return cudaStreamGetCaptureInfo(stream, status);
}

cudaError_t cudaStreamGetCaptureInfo(cudaStream_t stream, cudaStreamCaptureStatus *status,
                                     unsigned long long *id, cudaGraph_t *graph,
                                     const cudaGraphNode_t **dependencies, const cudaGraphEdgeData **edges,
                                     size_t *dependencyCount) {
  return api([&] {
    const std::shared_ptr<Capture> capture = captureOf(streamOf(stream));

    at(status) = cudaStreamCaptureStatusNone;
    if (!capture) return;

    *status = capture->invalid ? cudaStreamCaptureStatusInvalidated : cudaStreamCaptureStatusActive;
    if (id) *id = capture->id;
    if (graph || dependencies || edges || dependencyCount)
      refuseQuery("asking for a graph that is being captured");
  });
}

cudaError_t cudaThreadExchangeStreamCaptureMode(cudaStreamCaptureMode *mode) {
  return api([&] {
    requireMode(at(mode));
    std::swap(*mode, thisThread().captureMode);
  });
}
