// Stream capture.
#include "runtime/cuda/core/stream.h"
#include "runtime/cuda/runtime-api/api.h"

using namespace parapet;
using namespace parapet::cuda;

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

void requireMode(cudaStreamCaptureMode mode) { require(unsigned(mode) <= cudaStreamCaptureModeRelaxed); }

/// Null if the stream is not being captured. Asking about the legacy stream while it is closed spoils nothing.
std::shared_ptr<Capture> captureOf(const Stream &stream) {
  if (stream.legacy)
    for (const std::weak_ptr<Capture> &capture : contextOf(stream.context).blockingCaptures)
      require(capture.expired(), cudaErrorStreamCaptureImplicit);
  return stream.capture.lock();
}

} // namespace

cudaError_t cudaStreamBeginCapture(cudaStream_t handle, cudaStreamCaptureMode mode) {
  return api([&] {
    requireMode(mode);
    Stream &stream = streamOf(handle);
    require(!stream.legacy, cudaErrorStreamCaptureUnsupported);
    require(!stream.capturing(), cudaErrorIllegalState);

    stream.ownCapture =
        std::make_shared<Capture>(Capture{{stream.context}, stream.id, {{stream.id, {}}}, false, mode});
    stream.capture = stream.ownCapture;

    std::erase_if(state().captures, [](const auto &capture) { return capture.expired(); });
    state().captures.push_back(stream.capture);
    if ((stream.flags & cudaStreamNonBlocking) == 0)
      contextOf(stream.context).blockingCaptures.push_back(stream.capture);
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
