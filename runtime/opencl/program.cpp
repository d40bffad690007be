#include "runtime/opencl/program.h"

#include "sim/core/error.h"

#include <algorithm>
#include <cstdio>
#include <cstring>

using namespace parapet;

_cl_program::_cl_program(std::shared_ptr<_cl_context> context, std::vector<cl_device_id> devices,
                         std::optional<std::string> source)
    : context(std::move(context)), devices(std::move(devices)), source(std::move(source)),
      builds_(this->devices.size()) {}

_cl_program::Build &_cl_program::on(cl_device_id device) {
  const auto found = std::ranges::find(devices, device);
  opencl::require(found != devices.end(), CL_INVALID_DEVICE);
  return builds_[found - devices.begin()];
}

const opencl::Binary &_cl_program::executable() {
  for (const Build &build : builds_)
    if (build.image) return build.binary;
  throw opencl::Error{CL_INVALID_PROGRAM_EXECUTABLE};
}

namespace parapet::opencl {
namespace {

cl_program createWithSource(cl_context handle, cl_uint count, const char **strings, const size_t *lengths) {
  const auto context = Context::share(handle);
  require(count != 0 && strings, CL_INVALID_VALUE);

  std::string source;
  for (cl_uint i = 0; i < count; ++i) {
    require(strings[i], CL_INVALID_VALUE);
    // A length often counts the terminator too.
    const char *end = strings[i] + (lengths && lengths[i] != 0 ? lengths[i] : std::strlen(strings[i]));
    source.append(strings[i], std::find(strings[i], end, '\0'));
  }

  return Program::create(context, context->devices, std::move(source));
}

cl_int loadBinary(Binary &into, const unsigned char *bytes, size_t size) {
  if (!bytes || size == 0) return CL_INVALID_VALUE;
  try {
    into = Binary::parse({reinterpret_cast<const char *>(bytes), size});
    return CL_SUCCESS;
  } catch (const sim::Unsupported &error) {
    std::fprintf(stderr, "parapet: clCreateProgramWithBinary: %s\n", error.what());
    return CL_INVALID_BINARY;
  }
}

cl_program createWithBinary(cl_context handle, cl_uint count, const cl_device_id *devices,
                            const size_t *sizes, const unsigned char **binaries, cl_int *statuses) {
  const auto context = Context::share(handle);
  require(count != 0 && devices && sizes && binaries, CL_INVALID_VALUE);
  const auto program = std::make_shared<Program>(context, std::vector(devices, devices + count));

  cl_int outcome = CL_SUCCESS;
  for (cl_uint i = 0; i < count; ++i) {
    context->on(devices[i]);
    const cl_int status = loadBinary(program->on(devices[i]).binary, binaries[i], sizes[i]);
    if (statuses) statuses[i] = status;
    if (outcome == CL_SUCCESS) outcome = status;
  }

  require(outcome == CL_SUCCESS, outcome);
  Program::retain(program.get());
  return program.get();
}

std::string kernelNames(const Binary &binary) {
  std::string names;
  for (const KernelInfo &kernel : binary.kernels) names += (names.empty() ? "" : ";") + kernel.name;
  return names;
}

std::vector<size_t> binarySizes(Program &program) {
  std::vector<size_t> sizes;
  sizes.reserve(program.devices.size());
  for (cl_device_id device : program.devices) sizes.push_back(program.on(device).binary.text().size());
  return sizes;
}

Info describe(Program &program, cl_program_info name) {
  switch (name) {
  case CL_PROGRAM_REFERENCE_COUNT: return program.references();
  case CL_PROGRAM_CONTEXT: return program.context.get();
  case CL_PROGRAM_NUM_DEVICES: return cl_uint(program.devices.size());
  case CL_PROGRAM_DEVICES: return program.devices;
  case CL_PROGRAM_SOURCE: return program.source.value_or("");
  case CL_PROGRAM_BINARY_SIZES: return binarySizes(program);
  case CL_PROGRAM_NUM_KERNELS: return program.executable().kernels.size();
  case CL_PROGRAM_KERNEL_NAMES: return kernelNames(program.executable());
  default: throw Error{CL_INVALID_VALUE};
  }
}

void getProgramInfo(cl_program handle, cl_program_info name, size_t room, void *value, size_t *size) {
  Program &program = Program::from(handle);
  if (name != CL_PROGRAM_BINARIES) {
    describe(program, name).deliver(room, value, size);
    return;
  }

  // Unlike any other, this answer goes where the caller's pointers say.
  const size_t needed = program.devices.size() * sizeof(char *);
  require(!value || room >= needed, CL_INVALID_VALUE);
  if (size) *size = needed;

  for (size_t i = 0; value && i < program.devices.size(); ++i)
    if (char *into = static_cast<char **>(value)[i])
      std::ranges::copy(program.on(program.devices[i]).binary.text(), into);
}

Info getBuildInfo(cl_program program, cl_device_id device, cl_program_build_info name) {
  const Program::Build &build = Program::from(program).on(device);
  switch (name) {
  case CL_PROGRAM_BUILD_STATUS: return build.status;
  case CL_PROGRAM_BUILD_OPTIONS: return build.options;
  case CL_PROGRAM_BUILD_LOG: return build.log;
  case CL_PROGRAM_BINARY_TYPE: return build.binary.type;
  default: throw Error{CL_INVALID_VALUE};
  }
}

} // namespace

void addProgramEntries(cl_icd_dispatch &table) {
  table.clCreateProgramWithSource = entry<createWithSource>;
  table.clCreateProgramWithBinary = entry<createWithBinary>;
  table.clRetainProgram = entry<Program::retain>;
  table.clReleaseProgram = entry<Program::release>;
  table.clGetProgramInfo = entry<getProgramInfo>;
  table.clGetProgramBuildInfo = entry<getBuildInfo>;
}

} // namespace parapet::opencl
