#include "runtime/opencl/binary.h"

#include "sim/core/error.h"
#include "sim/core/text.h"

#include <nlohmann/json.hpp>

#include <set>

namespace parapet::opencl {
namespace {

using nlohmann::json;

constexpr std::string_view moduleMark = "// parapet-opencl: ";
constexpr std::string_view kernelMark = "\n// parapet-kernel: ";

using Names = std::initializer_list<std::pair<std::string_view, cl_uint>>;

const Names binaryTypes = {{"object", CL_PROGRAM_BINARY_TYPE_COMPILED_OBJECT},
                           {"library", CL_PROGRAM_BINARY_TYPE_LIBRARY},
                           {"executable", CL_PROGRAM_BINARY_TYPE_EXECUTABLE}};
const Names spaces = {{"private", CL_KERNEL_ARG_ADDRESS_PRIVATE},
                      {"global", CL_KERNEL_ARG_ADDRESS_GLOBAL},
                      {"constant", CL_KERNEL_ARG_ADDRESS_CONSTANT},
                      {"local", CL_KERNEL_ARG_ADDRESS_LOCAL}};
const Names accesses = {{"none", CL_KERNEL_ARG_ACCESS_NONE},
                        {"read_only", CL_KERNEL_ARG_ACCESS_READ_ONLY},
                        {"write_only", CL_KERNEL_ARG_ACCESS_WRITE_ONLY},
                        {"read_write", CL_KERNEL_ARG_ACCESS_READ_WRITE}};
const Names imageTypes = {{"image1d_t", CL_MEM_OBJECT_IMAGE1D},
                          {"image1d_buffer_t", CL_MEM_OBJECT_IMAGE1D_BUFFER},
                          {"image1d_array_t", CL_MEM_OBJECT_IMAGE1D_ARRAY},
                          {"image2d_t", CL_MEM_OBJECT_IMAGE2D},
                          {"image2d_array_t", CL_MEM_OBJECT_IMAGE2D_ARRAY},
                          {"image3d_t", CL_MEM_OBJECT_IMAGE3D}};
const Names qualifiers = {{"const", CL_KERNEL_ARG_TYPE_CONST},
                          {"restrict", CL_KERNEL_ARG_TYPE_RESTRICT},
                          {"volatile", CL_KERNEL_ARG_TYPE_VOLATILE}};

cl_uint valueNamed(Names names, std::string_view wanted) {
  for (const auto &[name, value] : names)
    if (name == wanted) return value;
  throw sim::Unsupported("'" + std::string(wanted) + "' means nothing in an OpenCL 1.2 binary");
}

ArgumentInfo readArgument(const json &description) {
  const auto text = [&](const char *key) { return description.at(key).get<std::string>(); };
  ArgumentInfo argument{.name = text("name"),
                        .type = text("type"),
                        .space = valueNamed(spaces, text("address_space")),
                        .access = valueNamed(accesses, text("access")),
                        .size = description.at("size")};

  for (const json &qualifier : description.at("qualifiers"))
    argument.qualifiers |= valueNamed(qualifiers, qualifier.get<std::string>());

  if (description.contains("object")) {
    argument.isSampler = text("object") == "sampler_t";
    if (!argument.isSampler) argument.imageType = valueNamed(imageTypes, text("object"));
  }
  return argument;
}

KernelInfo readKernel(const sim::ptx::Module &module, std::string_view line) try {
  const json description = json::parse(line);
  KernelInfo kernel{.name = description.at("name"),
                    .attributes = description.at("attributes"),
                    .requiredSize = description.at("reqd_work_group_size"),
                    .module = &module};
  for (const json &argument : description.at("arguments")) kernel.arguments.push_back(readArgument(argument));

  const auto found = module.functions.find(kernel.name);
  if (found == module.functions.end() || !found->second.kernel || found->second.bodyText.empty() ||
      found->second.parameters.size() != kernel.arguments.size())
    throw sim::Unsupported("the description of kernel '" + kernel.name + "' does not fit its code");
  return kernel;
} catch (const json::exception &error) {
  throw sim::Unsupported(std::string("a kernel's description is damaged: ") + error.what());
}

/// The rest of the line that starts at `from`.
std::string_view lineAt(std::string_view text, size_t from) {
  return text.substr(from, text.find('\n', from) - from);
}

} // namespace

Binary Binary::ofPtx(cl_program_binary_type type, std::string_view ptx) {
  const auto module = std::make_shared<const sim::ptx::Module>("the OpenCL program", std::string(ptx));
  if (module->target == 0) throw sim::Unsupported("the binary is not PTX");

  Binary binary{type, {module}};
  for (size_t at = ptx.find(kernelMark); at != ptx.npos; at = ptx.find(kernelMark, at + 1))
    binary.kernels.push_back(readKernel(*module, lineAt(ptx, at + kernelMark.size())));

  const auto isKernel = [](const auto &entry) {
    return entry.second.kernel && !entry.second.bodyText.empty();
  };
  if (std::cmp_not_equal(std::ranges::count_if(module->functions, isKernel), binary.kernels.size()))
    throw sim::Unsupported("the binary is not what parapet-cc makes of an OpenCL source");
  return binary;
}

Binary Binary::parse(std::string_view text) {
  text = text.substr(0, text.find('\0'));
  if (!text.starts_with(moduleMark)) return ofPtx(CL_PROGRAM_BINARY_TYPE_EXECUTABLE, text);

  Binary binary;
  while (!text.empty()) {
    const size_t last = std::min(text.find("\n" + std::string(moduleMark)), text.size() - 1);
    const std::string_view part = text.substr(0, last + 1);
    binary.type = valueNamed(binaryTypes, lineAt(part, moduleMark.size()));
    binary.append(ofPtx(binary.type, part.substr(part.find('\n') + 1)));
    text.remove_prefix(part.size());
  }
  return binary;
}

std::string Binary::text() const {
  std::string text;
  for (const auto &module : modules) {
    text.append(moduleMark).append(std::ranges::find(binaryTypes, type, &Names::value_type::second)->first);
    text.append("\n").append(module->text).append(module->text.ends_with('\n') ? "" : "\n");
  }
  return text;
}

void Binary::append(const Binary &other) {
  modules.insert(modules.end(), other.modules.begin(), other.modules.end());
  kernels.insert(kernels.end(), other.kernels.begin(), other.kernels.end());
}

std::string Binary::linkErrors() const {
  std::string errors;
  const auto complain = [&](std::string_view name, const char *problem) {
    errors += "error: '" + sim::readableName(std::string(name)) + "' " + problem + "\n";
  };

  std::set<std::string_view> defined{"vprintf"};
  std::set<std::string_view> needed;
  const auto note = [&](std::string_view name, bool external, bool visible) {
    if (external)
      needed.insert(name);
    else if (visible && !defined.insert(name).second)
      complain(name, "is defined more than once");
  };

  for (const auto &module : modules) {
    for (const auto &[name, function] : module->functions)
      note(name, function.bodyText.empty(), function.visible);
    for (const auto &[name, variable] : module->variables) note(name, variable.external, variable.visible);
  }

  if (type == CL_PROGRAM_BINARY_TYPE_EXECUTABLE)
    for (const std::string_view name : needed)
      if (!defined.contains(name)) complain(name, "is not defined by any of the linked programs");
  return errors;
}

} // namespace parapet::opencl
