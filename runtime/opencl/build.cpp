// Building, compiling and linking programs.
#include "driver-shim/session.h"
#include "runtime/opencl/build_options.h"
#include "runtime/opencl/compiler.h"
#include "runtime/opencl/program.h"
#include "sim/core/error.h"

#include <algorithm>

namespace parapet::opencl {
namespace {

using driver::Session;
using Callback = void(cl_program, void *);

/// What one step leaves, which is the same for every device. It failed if there is no binary.
struct Outcome {
  std::string log;
  std::optional<Binary> binary;
};

/// The devices that a call names, or else all of them.
std::vector<cl_device_id> chosen(cl_uint count, const cl_device_id *list,
                                 const std::vector<cl_device_id> &all) {
  for (cl_device_id device : listOf(count, list)) require(std::ranges::count(all, device), CL_INVALID_DEVICE);
  return list ? std::vector(list, list + count) : all;
}

void record(Program &program, cl_device_id device, const char *options, const Outcome &outcome) {
  Program::Build &build = program.on(device);
  build.status = outcome.binary ? CL_BUILD_SUCCESS : CL_BUILD_ERROR;
  build.options = options ? options : "";
  build.log = outcome.log;
  build.image = nullptr;

  if (outcome.binary || program.source) build.binary = outcome.binary.value_or(Binary{});
  if (!outcome.binary || build.binary.type != CL_PROGRAM_BINARY_TYPE_EXECUTABLE) return;

  build.image = program.context->on(device).makeImage();
  for (const auto &module : build.binary.modules) build.image->add(module);
}

Outcome compileSource(CompileJob job, cl_program_binary_type type) {
  const std::string passes = Session::current().compilerPasses();
  if (!passes.empty()) job.arguments.push_back("-fparapet=" + passes);
  if (type == CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT) job.arguments.emplace_back("-dc");

  const driver::Unlock unlock;
  const CompileResult result = compile(job);
  try {
    return {result.log, result.output ? std::optional(Binary::ofPtx(type, *result.output)) : std::nullopt};
  } catch (const sim::Unsupported &error) {
    return {result.log + "error: " + error.what() + "\n"};
  }
}

Outcome link(Binary binary, cl_program_binary_type type) {
  binary.type = type;
  std::string errors = binary.linkErrors();
  if (!errors.empty()) return {std::move(errors)};
  return {"", std::move(binary)};
}

/// How clBuildProgram and clCompileProgram differ.
struct Step {
  cl_program_binary_type makes;
  cl_int badOptions, failure;
};

void translate(const Step &step, cl_program handle, cl_uint count, const cl_device_id *list,
               const char *options, std::vector<SourceFile> headers, Callback *callback, void *userData) {
  const auto program = Program::share(handle);
  const std::vector<cl_device_id> devices = chosen(count, list, program->devices);
  require(callback || !userData, CL_INVALID_VALUE);

  // A program cannot be built again while it has kernels, or while another thread builds it.
  require(program->kernels == 0, CL_INVALID_OPERATION);

  for (cl_device_id device : devices) {
    const Program::Build &build = program->on(device);
    require(build.status != CL_BUILD_IN_PROGRESS, CL_INVALID_OPERATION);
    require(program->source || !build.binary.modules.empty(), CL_INVALID_BINARY);
  }

  const BuildOptions parsed = parseBuildOptions(options);
  Outcome outcome{parsed.error};
  if (parsed.error.empty() && program->source) {
    for (cl_device_id device : devices) program->on(device) = {.status = CL_BUILD_IN_PROGRESS};
    outcome = compileSource({*program->source, parsed.arguments, std::move(headers)}, step.makes);
  }

  // A program that was made from binaries has only to be linked, for each device.
  bool succeeded = true;
  for (cl_device_id device : devices) {
    if (parsed.error.empty() && !program->source) outcome = link(program->on(device).binary, step.makes);
    record(*program, device, options, outcome);
    succeeded &= outcome.binary.has_value();
  }

  require(parsed.error.empty(), step.badOptions);
  notify(callback, handle, userData);
  require(succeeded, step.failure);
}

void buildProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                  Callback *callback, void *userData) {
  translate({CL_PROGRAM_BINARY_TYPE_EXECUTABLE, CL_INVALID_BUILD_OPTIONS, CL_BUILD_PROGRAM_FAILURE}, program,
            count, devices, options, {}, callback, userData);
}

void compileProgram(cl_program program, cl_uint count, const cl_device_id *devices, const char *options,
                    cl_uint headerCount, const cl_program *headerPrograms, const char **headerNames,
                    Callback *callback, void *userData) {
  require(Program::from(program).source.has_value(), CL_INVALID_OPERATION);

  const auto names = listOf(headerCount, headerNames);
  std::vector<SourceFile> headers;
  for (cl_program header : listOf(headerCount, headerPrograms)) {
    const char *name = names[headers.size()];
    require(name && Program::from(header).source, CL_INVALID_VALUE);
    headers.push_back({name, *header->source});
  }

  translate({CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT, CL_INVALID_COMPILER_OPTIONS, CL_COMPILE_PROGRAM_FAILURE},
            program, count, devices, options, std::move(headers), callback, userData);
}

/// Either all of the inputs have code for the device, or none has.
Binary gather(std::span<const cl_program> inputs, cl_device_id device) {
  Binary all;
  size_t found = 0;
  for (cl_program input : inputs) {
    if (std::ranges::count(Program::from(input).devices, device) == 0) continue;
    const Program::Build &build = input->on(device);
    require(build.status != CL_BUILD_IN_PROGRESS && build.binary.type != CL_PROGRAM_BINARY_TYPE_EXECUTABLE,
            CL_INVALID_OPERATION);

    all.append(build.binary);
    if (!build.binary.modules.empty()) ++found;
  }
  require(found == 0 || found == inputs.size(), CL_INVALID_OPERATION);
  return all;
}

/// Alone among the calls, this returns an object when it fails: the program that holds the log.
cl_program linkProgram(cl_context handle, cl_uint count, const cl_device_id *devices, const char *options,
                       cl_uint inputCount, const cl_program *inputs, Callback *callback, void *userData,
                       cl_int *error) {
  cl_program made = nullptr;
  const cl_int code = guarded([&] {
    const auto context = Context::share(handle);
    const auto program = std::make_shared<Program>(context, chosen(count, devices, context->devices));

    require(inputCount != 0 && inputs && (callback || !userData), CL_INVALID_VALUE);
    const std::optional<cl_program_binary_type> type = parseLinkOptions(options);
    require(type.has_value(), CL_INVALID_LINKER_OPTIONS);

    bool attempted = false;
    bool succeeded = true;
    for (cl_device_id device : program->devices) {
      Binary binary = gather({inputs, inputCount}, device);
      if (binary.modules.empty()) continue;
      record(*program, device, options, link(std::move(binary), *type));
      attempted = true;
      succeeded &= program->on(device).status == CL_BUILD_SUCCESS;
    }

    require(attempted, CL_INVALID_OPERATION);
    made = program.get();
    Program::retain(made);
    notify(callback, made, userData);
    require(succeeded, CL_LINK_PROGRAM_FAILURE);
  });

  if (error) *error = code;
  return made;
}

} // namespace

void addBuildEntries(cl_icd_dispatch &table) {
  table.clBuildProgram = entry<buildProgram>;
  table.clCompileProgram = entry<compileProgram>;
  table.clLinkProgram = linkProgram;
}

} // namespace parapet::opencl
