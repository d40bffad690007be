// What programs set and do on a context as a whole.
#pragma once

#include "runtime/cuda/core/context.h"

namespace parapet::cuda {

/// The flags are cudaSetDeviceFlags's.
bool areValidFlags(unsigned flags);
void setFlags(Context &context, unsigned flags);

size_t limitOf(Context &context, cudaLimit limit);
void setLimit(Context &context, cudaLimit limit, size_t value);

/// Lets the context's kernels touch the memory of a peer, or stops them.
void enablePeerAccess(Context &context, ContextHandle peer);
void disablePeerAccess(Context &context, ContextHandle peer);

/// Waits for all of its work, and fails if that has faulted.
void synchronise(Context &context);

} // namespace parapet::cuda
