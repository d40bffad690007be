// Events.
#include "runtime/cuda/core/event.h"
#include "runtime/cuda/runtime-api/api.h"

using namespace parapet::cuda;

cudaError_t cudaEventCreate(cudaEvent_t *event) { return cudaEventCreateWithFlags(event, cudaEventDefault); }

cudaError_t cudaEventCreateWithFlags(cudaEvent_t *event, unsigned flags) {
  return api([&] {
    require(event);
    *event = createEvent(flags);
  });
}

cudaError_t cudaEventDestroy(cudaEvent_t event) {
  return api([&] { destroyEvent(event); });
}

cudaError_t cudaEventRecord(cudaEvent_t event, cudaStream_t stream) {
  return api([&] { recordEvent(event, stream, cudaEventRecordDefault); });
}

cudaError_t cudaEventRecordWithFlags(cudaEvent_t event, cudaStream_t stream, unsigned flags) {
  return api([&] { recordEvent(event, stream, flags); });
}

cudaError_t cudaStreamWaitEvent(cudaStream_t stream, cudaEvent_t event, unsigned flags) {
  return api([&] { waitForEvent(stream, event, flags); });
}

cudaError_t cudaEventSynchronize(cudaEvent_t event) {
  return api([&] { synchronise(event); });
}

cudaError_t cudaEventQuery(cudaEvent_t event) {
  return api([&] { return query(event); });
}

cudaError_t cudaEventElapsedTime(float *milliseconds, cudaEvent_t start, cudaEvent_t end) {
  return api([&] { return timeBetween(start, end, at(milliseconds)); });
}
