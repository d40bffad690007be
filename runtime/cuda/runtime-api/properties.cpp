// Device properties and attributes.
#include "runtime/cuda/core/properties.h"
#include "runtime/cuda/core/state.h"
#include "runtime/cuda/runtime-api/api.h"

#include <algorithm>
#include <cstdio>
#include <cstdlib>

using namespace parapet::cuda;

cudaError_t cudaGetDeviceProperties(cudaDeviceProp *properties, int device) {
  return api([&] { at(properties) = propertiesOf(device); });
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int device) {
  return api([&] { at(value) = attributeOf(device, attribute); });
}

cudaError_t cudaDeviceGetPCIBusId(char *text, int length, int device) {
  return api([&] {
    require(text && length > 0);
    std::snprintf(text, length, "0000:%02X:00.0", propertiesOf(device).pciBusID);
  });
}

/// The ID is `domain:bus:device.function` in hexadecimal, of which the first or the last part may be left out.
cudaError_t cudaDeviceGetByPCIBusId(int *device, const char *text) {
  return api([&] {
    require(device && text);
    requireAnyDevice();

    std::vector<unsigned long> parts;
    std::string separators;
    for (char *end = nullptr;; text = end + 1) {
      parts.push_back(std::strtoul(text, &end, 16));
      require(end != text);
      if (*end == 0) break;
      separators += *end;
    }

    require(separators == "::." || separators == ":." || separators == "::");
    if (separators == ":.") parts.insert(parts.begin(), 0);
    parts.resize(4);

    for (int index = 0; index < int(state().devices.size()); ++index) {
      if (parts != std::vector<unsigned long>{0, unsigned(propertiesOf(index).pciBusID), 0, 0}) continue;
      *device = index;
      return;
    }
    throw Failure{cudaErrorInvalidDevice};
  });
}

cudaError_t cudaDeviceGetTexture1DLinearMaxWidth(size_t *width, const cudaChannelFormatDesc *format,
                                                 int device) {
  return api([&] {
    requireDevice(device);
    require(format);
    at(width) = widestLinearTexture;
  });
}
