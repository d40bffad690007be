#include "runtime/cuda/core/call.h"

namespace parapet::cuda {

void refuse(const std::string &feature) {
  Session::current().noteUnsupported(feature);
  throw Failure{cudaErrorNotSupported};
}

void refuseQuery(const std::string &feature) {
  Session::current().noteUnsupportedQuery(feature);
  throw Failure{cudaErrorNotSupported};
}

ThreadState &thisThread() {
  thread_local ThreadState thread;
  return thread;
}

} // namespace parapet::cuda
