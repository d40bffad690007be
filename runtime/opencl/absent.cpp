// The calls for what the platform lacks. Each fails, and says its name once.
#include "driver-shim/session.h"
#include "runtime/opencl/context.h"

#include <tuple>

namespace parapet::opencl {
namespace {

/// A call that returns an object gives its code through its last parameter.
template <class Result, class... Parameters>
Result refuse(const char *name, cl_int code, [[maybe_unused]] Parameters... arguments) {
  const driver::Lock lock;
  if (std::string_view(name).starts_with("clGet"))
    driver::Session::current().noteUnsupportedQuery(name);
  else
    driver::Session::current().noteUnsupported(name);

  if constexpr (std::is_same_v<Result, cl_int>) {
    return code;
  } else {
    const auto last = std::get<sizeof...(Parameters) - 1>(std::tuple(arguments...));
    if constexpr (std::is_same_v<decltype(last), cl_int *const>)
      if (last) *last = code;
    return Result();
  }
}

template <class Result, class... Parameters> Result resultOf(Result (*)(Parameters...));

#define REFUSE(name, code)                                                                                   \
  table.name = [](auto... arguments) {                                                                       \
    return refuse<decltype(resultOf(table.name))>(#name, code, arguments...);                                \
  }

/// What a device may leave out, and one call that OpenCL 1.1 removed.
void addOptionalEntries(cl_icd_dispatch &table) {
  REFUSE(clCreateSubDevices, CL_INVALID_VALUE);
  REFUSE(clCreateProgramWithBuiltInKernels, CL_INVALID_VALUE);
  REFUSE(clEnqueueNativeKernel, CL_INVALID_OPERATION);
  REFUSE(clSetCommandQueueProperty, CL_INVALID_OPERATION);
}

/// Extensions that the platform does not list.
void addExtensionEntries(cl_icd_dispatch &table) {
  REFUSE(clCreateFromGLBuffer, CL_INVALID_OPERATION);
  REFUSE(clCreateFromGLTexture, CL_INVALID_OPERATION);
  REFUSE(clCreateFromGLTexture2D, CL_INVALID_OPERATION);
  REFUSE(clCreateFromGLTexture3D, CL_INVALID_OPERATION);
  REFUSE(clCreateFromGLRenderbuffer, CL_INVALID_OPERATION);
  REFUSE(clGetGLObjectInfo, CL_INVALID_OPERATION);
  REFUSE(clGetGLTextureInfo, CL_INVALID_OPERATION);
  REFUSE(clEnqueueAcquireGLObjects, CL_INVALID_OPERATION);
  REFUSE(clEnqueueReleaseGLObjects, CL_INVALID_OPERATION);
  REFUSE(clGetGLContextInfoKHR, CL_INVALID_OPERATION);
  REFUSE(clCreateEventFromGLsyncKHR, CL_INVALID_OPERATION);
  REFUSE(clCreateFromEGLImageKHR, CL_INVALID_OPERATION);
  REFUSE(clEnqueueAcquireEGLObjectsKHR, CL_INVALID_OPERATION);
  REFUSE(clEnqueueReleaseEGLObjectsKHR, CL_INVALID_OPERATION);
  REFUSE(clCreateEventFromEGLSyncKHR, CL_INVALID_OPERATION);
  REFUSE(clCreateSubDevicesEXT, CL_INVALID_OPERATION);
  REFUSE(clRetainDeviceEXT, CL_INVALID_OPERATION);
  REFUSE(clReleaseDeviceEXT, CL_INVALID_OPERATION);
  REFUSE(clGetKernelSubGroupInfoKHR, CL_INVALID_OPERATION);
}

/// These have no type except on Windows, where alone a loader has them.
void addDirect3dEntries(cl_icd_dispatch &table) {
  const auto fail = +[] { return refuse<cl_int>("sharing with Direct3D", CL_INVALID_OPERATION); };
  const auto makeNothing =
      +[] { return refuse<cl_mem>("sharing with Direct3D", CL_INVALID_OPERATION, nullptr); };

  for (void **slot : {&table.clGetDeviceIDsFromD3D10KHR, &table.clGetDeviceIDsFromD3D11KHR,
                      &table.clGetDeviceIDsFromDX9MediaAdapterKHR, &table.clEnqueueAcquireD3D10ObjectsKHR,
                      &table.clEnqueueReleaseD3D10ObjectsKHR, &table.clEnqueueAcquireD3D11ObjectsKHR,
                      &table.clEnqueueReleaseD3D11ObjectsKHR, &table.clEnqueueAcquireDX9MediaSurfacesKHR,
                      &table.clEnqueueReleaseDX9MediaSurfacesKHR})
    *slot = reinterpret_cast<void *>(fail);

  for (void **slot : {&table.clCreateFromD3D10BufferKHR, &table.clCreateFromD3D10Texture2DKHR,
                      &table.clCreateFromD3D10Texture3DKHR, &table.clCreateFromD3D11BufferKHR,
                      &table.clCreateFromD3D11Texture2DKHR, &table.clCreateFromD3D11Texture3DKHR,
                      &table.clCreateFromDX9MediaSurfaceKHR})
    *slot = reinterpret_cast<void *>(makeNothing);
}

/// OpenCL 2.0 and later.
void addLaterEntries(cl_icd_dispatch &table) {
  REFUSE(clCreatePipe, CL_INVALID_OPERATION);
  REFUSE(clGetPipeInfo, CL_INVALID_OPERATION);
  REFUSE(clSVMAlloc, CL_INVALID_OPERATION);
  REFUSE(clSVMFree, CL_INVALID_OPERATION);
  REFUSE(clEnqueueSVMFree, CL_INVALID_OPERATION);
  REFUSE(clEnqueueSVMMemcpy, CL_INVALID_OPERATION);
  REFUSE(clEnqueueSVMMemFill, CL_INVALID_OPERATION);
  REFUSE(clEnqueueSVMMap, CL_INVALID_OPERATION);
  REFUSE(clEnqueueSVMUnmap, CL_INVALID_OPERATION);
  REFUSE(clEnqueueSVMMigrateMem, CL_INVALID_OPERATION);
  REFUSE(clSetKernelArgSVMPointer, CL_INVALID_OPERATION);
  REFUSE(clSetKernelExecInfo, CL_INVALID_OPERATION);
  REFUSE(clCloneKernel, CL_INVALID_OPERATION);
  REFUSE(clCreateProgramWithIL, CL_INVALID_OPERATION);
  REFUSE(clGetDeviceAndHostTimer, CL_INVALID_OPERATION);
  REFUSE(clGetHostTimer, CL_INVALID_OPERATION);
  REFUSE(clGetKernelSubGroupInfo, CL_INVALID_OPERATION);
  REFUSE(clSetDefaultDeviceCommandQueue, CL_INVALID_OPERATION);
  REFUSE(clSetProgramReleaseCallback, CL_INVALID_OPERATION);
  REFUSE(clSetProgramSpecializationConstant, CL_INVALID_OPERATION);
  REFUSE(clCreateBufferWithProperties, CL_INVALID_OPERATION);
  REFUSE(clCreateImageWithProperties, CL_INVALID_OPERATION);
  REFUSE(clSetContextDestructorCallback, CL_INVALID_OPERATION);
}

} // namespace

void addAbsentEntries(cl_icd_dispatch &table) {
  addOptionalEntries(table);
  addExtensionEntries(table);
  addDirect3dEntries(table);
  addLaterEntries(table);
}

} // namespace parapet::opencl
