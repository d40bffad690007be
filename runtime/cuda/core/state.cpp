#include "runtime/cuda/core/state.h"

#include "runtime/cuda/core/environment.h"

namespace parapet::cuda {

State &state() {
  static State &state = *new State{std::vector<Device>(visibleDevices().size())};
  return state;
}

void requireAnyDevice() { require(!state().devices.empty(), cudaErrorNoDevice); }

void requireDevice(int index) {
  requireAnyDevice();
  require(index >= 0 && size_t(index) < state().devices.size(), cudaErrorInvalidDevice);
}

} // namespace parapet::cuda
