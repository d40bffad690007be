// What the OpenCL workloads share: the first device of the first platform, with one program on it.
#pragma once

#define CL_TARGET_OPENCL_VERSION 120
#include "../inputs.h"

#include <CL/cl.h>
#include <string>

inline void require(cl_int error) {
  if (error == CL_SUCCESS) return;
  std::printf("FAIL: OpenCL error %d\n", error);
  std::exit(1);
}

/// Calls one of the functions whose last argument takes their error.
template <class Function, class... Arguments> auto create(Function function, Arguments... arguments) {
  cl_int error = CL_SUCCESS;
  const auto made = function(arguments..., &error);
  require(error);
  return made;
}

/// Its objects last as long as the process.
class Device {
public:
  /// `options` go to the compiler.
  explicit Device(const char *source, const std::string &options = "") {
    cl_platform_id platform = nullptr;
    cl_device_id device = nullptr;
    require(clGetPlatformIDs(1, &platform, nullptr));
    require(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device, nullptr));

    context_ = create(clCreateContext, nullptr, 1, &device, nullptr, nullptr);
    queue_ = create(clCreateCommandQueue, context_, device, 0);

    program_ = create(clCreateProgramWithSource, context_, 1, &source, nullptr);
    require(clBuildProgram(program_, 1, &device, options.c_str(), nullptr, nullptr));
  }

  template <class T> cl_mem buffer(const std::vector<T> &values) const {
    const size_t bytes = values.size() * sizeof(T);
    cl_mem memory = create(clCreateBuffer, context_, CL_MEM_READ_WRITE, bytes, nullptr);
    require(clEnqueueWriteBuffer(queue_, memory, CL_TRUE, 0, bytes, values.data(), 0, nullptr, nullptr));
    return memory;
  }

  template <class T> std::vector<T> read(cl_mem memory, size_t count) const {
    std::vector<T> values(count);
    require(clEnqueueReadBuffer(queue_, memory, CL_TRUE, 0, count * sizeof(T), values.data(), 0, nullptr,
                                nullptr));
    return values;
  }

  /// Launches at least `items` work-items along each side: as many as make whole work-groups.
  template <class... Arguments>
  void launch(const char *name, std::vector<size_t> items, const std::vector<size_t> &group,
              Arguments... arguments) const {
    cl_kernel kernel = create(clCreateKernel, program_, name);
    setArguments(kernel, 0, arguments...);

    for (size_t i = 0; i < items.size(); ++i) items[i] = (items[i] + group[i] - 1) / group[i] * group[i];
    require(clEnqueueNDRangeKernel(queue_, kernel, items.size(), nullptr, items.data(), group.data(), 0,
                                   nullptr, nullptr));
    require(clReleaseKernel(kernel));
  }

private:
  template <class First, class... Rest>
  static void setArguments(cl_kernel kernel, cl_uint index, First first, Rest... rest) {
    require(clSetKernelArg(kernel, index, sizeof(First), &first));
    if constexpr (sizeof...(Rest) > 0) setArguments(kernel, index + 1, rest...);
  }

  cl_context context_;
  cl_command_queue queue_;
  cl_program program_;
};

/// The compiler's option that defines a macro.
inline std::string define(const std::string &name, int value) {
  return " -D" + name + "=" + std::to_string(value);
}
