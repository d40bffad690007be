#include "runtime/opencl/kernel.h"

#include "runtime/opencl/sampler.h"

#include <algorithm>
#include <bit>
#include <cstring>

using namespace parapet;

namespace {

const opencl::KernelInfo *kernelNamed(const opencl::Binary &binary, std::string_view name) {
  const auto found = std::ranges::find(binary.kernels, name, &opencl::KernelInfo::name);
  return found == binary.kernels.end() ? nullptr : &*found;
}

} // namespace

_cl_kernel::_cl_kernel(std::shared_ptr<_cl_program> program, opencl::KernelInfo info)
    : program(std::move(program)), info(std::move(info)), arguments(this->info.arguments.size()) {
  ++this->program->kernels;
}

const sim::ptx::Program &_cl_kernel::codeOn(cl_device_id device) const {
  opencl::require(std::ranges::count(program->devices, device) && program->on(device).image,
                  CL_INVALID_PROGRAM_EXECUTABLE);

  const opencl::Program::Build &build = program->on(device);
  const opencl::KernelInfo *built = kernelNamed(build.binary, info.name);
  opencl::require(built, CL_INVALID_PROGRAM_EXECUTABLE);
  return *build.image->kernel(*built->module, info.name);
}

_cl_kernel::LocalLayout _cl_kernel::layOutLocals(const sim::ptx::Program &code) const {
  LocalLayout layout{{}, code.dynamicSharedStart};
  for (const Argument &argument : arguments) {
    // Far more than any device has, and little enough that the sum cannot wrap.
    const auto *local = std::get_if<Local>(&argument);
    const uint64_t bytes = local ? std::min<uint64_t>(local->bytes, UINT32_MAX) : 0;

    // The element's type is unknown here, but it is no larger than the array.
    layout.offsets.push_back(sim::alignUp(layout.end, std::min(std::bit_ceil(bytes), opencl::baseAlignment)));
    layout.end = layout.offsets.back() + bytes;
  }
  return layout;
}

namespace parapet::opencl {
namespace {

/// Each device may have been built with other options, but all must agree on the kernel's arguments.
bool isConsistent(Program &program, const KernelInfo &kernel) {
  return std::ranges::all_of(program.devices, [&](cl_device_id device) {
    const Program::Build &build = program.on(device);
    const KernelInfo *other = kernelNamed(build.binary, kernel.name);
    return !build.image || (other && other->arguments == kernel.arguments);
  });
}

cl_kernel createKernel(cl_program handle, const char *name) {
  const auto program = Program::share(handle);
  const Binary &executable = program->executable();

  require(name, CL_INVALID_VALUE);
  const KernelInfo *info = kernelNamed(executable, name);
  require(info, CL_INVALID_KERNEL_NAME);
  require(isConsistent(*program, *info), CL_INVALID_KERNEL_DEFINITION);

  return Kernel::create(program, *info);
}

void createKernelsInProgram(cl_program handle, cl_uint room, cl_kernel *kernels, cl_uint *count) {
  const auto program = Program::share(handle);
  std::vector<KernelInfo> all = program->executable().kernels;
  std::erase_if(all, [&](const KernelInfo &info) { return !isConsistent(*program, info); });

  if (kernels) {
    require(room >= all.size(), CL_INVALID_VALUE);
    for (const KernelInfo &info : all) *kernels++ = Kernel::create(program, info);
  }
  if (count) *count = all.size();
}

template <class Handle> Handle handleIn(size_t size, const void *value) {
  require(size == sizeof(Handle), CL_INVALID_ARG_SIZE);
  Handle handle = nullptr;
  if (value) std::memcpy(static_cast<void *>(&handle), value, size);
  return handle;
}

Kernel::Argument bufferArgument(const Context &context, cl_mem handle) {
  if (!handle) return Kernel::Bytes(sizeof(uint64_t));
  const Buffer &buffer = Buffer::from(handle);
  require(buffer.context.get() == &context && !buffer.image, CL_INVALID_MEM_OBJECT);
  return handle->weak_from_this();
}

Kernel::Argument imageArgument(const Context &context, const ArgumentInfo &info, cl_mem handle) {
  const Buffer &memory = Buffer::from(handle);
  require(memory.context.get() == &context && memory.image && memory.image->type == info.imageType,
          CL_INVALID_MEM_OBJECT);

  const bool reads = info.access == CL_KERNEL_ARG_ACCESS_READ_ONLY;
  require(!(memory.flags & (reads ? CL_MEM_WRITE_ONLY : CL_MEM_READ_ONLY)), CL_INVALID_ARG_VALUE);
  return handle->weak_from_this();
}

Kernel::Argument samplerArgument(const Context &context, cl_sampler handle) {
  const Sampler &sampler = Sampler::from(handle);
  require(sampler.context.get() == &context, CL_INVALID_SAMPLER);

  const auto bytes = std::bit_cast<std::array<std::byte, sizeof(uint64_t)>>(sampler.sampling.slot());
  return Kernel::Bytes(bytes.begin(), bytes.end());
}

void setKernelArgument(cl_kernel handle, cl_uint index, size_t size, const void *value) {
  Kernel &kernel = Kernel::from(handle);
  require(index < kernel.arguments.size(), CL_INVALID_ARG_INDEX);

  const ArgumentInfo &info = kernel.info.arguments[index];
  const Context &context = *kernel.program->context;

  if (info.isSampler) {
    kernel.arguments[index] = samplerArgument(context, handleIn<cl_sampler>(size, value));
  } else if (info.imageType != 0) {
    kernel.arguments[index] = imageArgument(context, info, handleIn<cl_mem>(size, value));
  } else if (info.space == CL_KERNEL_ARG_ADDRESS_LOCAL) {
    require(!value, CL_INVALID_ARG_VALUE);
    require(size != 0, CL_INVALID_ARG_SIZE);
    kernel.arguments[index] = Kernel::Local{size};
  } else if (info.space == CL_KERNEL_ARG_ADDRESS_PRIVATE) {
    require(value, CL_INVALID_ARG_VALUE);
    require(size == info.size, CL_INVALID_ARG_SIZE);
    const auto *bytes = static_cast<const std::byte *>(value);
    kernel.arguments[index] = Kernel::Bytes(bytes, bytes + size);
  } else {
    kernel.arguments[index] = bufferArgument(context, handleIn<cl_mem>(size, value));
  }
}

Info getKernelInfo(cl_kernel handle, cl_kernel_info name) {
  const Kernel &kernel = Kernel::from(handle);
  switch (name) {
  case CL_KERNEL_FUNCTION_NAME: return kernel.info.name;
  case CL_KERNEL_NUM_ARGS: return cl_uint(kernel.arguments.size());
  case CL_KERNEL_REFERENCE_COUNT: return kernel.references();
  case CL_KERNEL_CONTEXT: return kernel.program->context.get();
  case CL_KERNEL_PROGRAM: return kernel.program.get();
  case CL_KERNEL_ATTRIBUTES: return kernel.info.attributes;
  default: throw Error{CL_INVALID_VALUE};
  }
}

Info getArgumentInfo(cl_kernel kernel, cl_uint index, cl_kernel_arg_info name) {
  const std::vector<ArgumentInfo> &arguments = Kernel::from(kernel).info.arguments;
  require(index < arguments.size(), CL_INVALID_ARG_INDEX);
  const ArgumentInfo &argument = arguments[index];
  switch (name) {
  case CL_KERNEL_ARG_ADDRESS_QUALIFIER: return argument.space;
  case CL_KERNEL_ARG_ACCESS_QUALIFIER: return argument.access;
  case CL_KERNEL_ARG_TYPE_NAME: return argument.type;
  case CL_KERNEL_ARG_TYPE_QUALIFIER: return argument.qualifiers;
  case CL_KERNEL_ARG_NAME: return argument.name;
  default: throw Error{CL_INVALID_VALUE};
  }
}

Info getWorkGroupInfo(cl_kernel handle, cl_device_id device, cl_kernel_work_group_info name) {
  const Kernel &kernel = Kernel::from(handle);
  Program &program = *kernel.program;
  if (!device && program.devices.size() == 1) device = program.devices.front();
  require(program.on(device).image != nullptr, CL_INVALID_DEVICE);

  const sim::ptx::Program &code = kernel.codeOn(device);
  switch (name) {
  case CL_KERNEL_WORK_GROUP_SIZE: return size_t{program.context->on(device).maxThreadsPerBlock(code)};
  case CL_KERNEL_COMPILE_WORK_GROUP_SIZE: return kernel.info.requiredSize;
  case CL_KERNEL_PREFERRED_WORK_GROUP_SIZE_MULTIPLE: return size_t{sim::ptx::warpLanes};
  case CL_KERNEL_LOCAL_MEM_SIZE: return cl_ulong{kernel.layOutLocals(code).end};
  case CL_KERNEL_PRIVATE_MEM_SIZE: return cl_ulong{code.entry().stackBytes};
  default: throw Error{CL_INVALID_VALUE};
  }
}

} // namespace

void addKernelEntries(cl_icd_dispatch &table) {
  table.clCreateKernel = entry<createKernel>;
  table.clCreateKernelsInProgram = entry<createKernelsInProgram>;
  table.clRetainKernel = entry<Kernel::retain>;
  table.clReleaseKernel = entry<Kernel::release>;
  table.clSetKernelArg = entry<setKernelArgument>;
  table.clGetKernelInfo = entry<getKernelInfo>;
  table.clGetKernelArgInfo = entry<getArgumentInfo>;
  table.clGetKernelWorkGroupInfo = entry<getWorkGroupInfo>;
}

} // namespace parapet::opencl
