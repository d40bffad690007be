// Events. Their times are simulated times.
#pragma once

#include "runtime/cuda/core/call.h"

namespace parapet::cuda {

/// In the current context.
cudaEvent_t createEvent(unsigned flags);
void destroyEvent(cudaEvent_t handle);

void recordEvent(cudaEvent_t handle, cudaStream_t streamHandle, unsigned flags);
/// Makes the stream's later work wait for the event's latest recording.
void waitForEvent(cudaStream_t streamHandle, cudaEvent_t handle, unsigned flags);

void synchronise(cudaEvent_t handle);
/// These two give cudaErrorNotReady if an event does not happen soon.
cudaError_t query(cudaEvent_t handle);
cudaError_t timeBetween(cudaEvent_t startHandle, cudaEvent_t endHandle, float &milliseconds);

} // namespace parapet::cuda
