// Tells the OpenCL runtime what PTX cannot say about a kernel. docs/compiler.md has the format.
#include "passes/opencl/opencl.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/IR/Constants.h>
#include <llvm/Support/FormatVariadic.h>
#include <llvm/Support/JSON.h>

using namespace llvm;

namespace parapet::passes {
namespace {

uint64_t numberAt(const MDNode &node, unsigned index) {
  return mdconst::extract<ConstantInt>(node.getOperand(index))->getZExtValue();
}

json::Object describeArgument(const Argument &argument) {
  const Function &kernel = *argument.getParent();
  auto text = [&](StringRef kind) {
    const MDNode *node = kernel.getMetadata(kind);
    return node ? cast<MDString>(node->getOperand(argument.getArgNo()))->getString() : "";
  };

  // Clang numbers these as SPIR does, whatever the target.
  constexpr std::array spaces = {"private", "global", "constant", "local", "generic"};
  SmallVector<StringRef> qualifiers;
  SplitString(text("kernel_arg_type_qual"), qualifiers);
  Type *type = argument.hasByValAttr() ? argument.getParamByValType() : argument.getType();

  json::Object description{{"name", text("kernel_arg_name")},
                           {"type", text("kernel_arg_type")},
                           {"address_space", spaces.at(numberAt(*kernel.getMetadata("kernel_arg_addr_space"),
                                                                argument.getArgNo()))},
                           {"access", text("kernel_arg_access_qual")},
                           {"qualifiers", json::Array(qualifiers)},
                           {"size", kernel.getDataLayout().getTypeAllocSize(type).getFixedValue()}};

  // Only images have an access qualifier. The base type is free of typedefs.
  const StringRef base = text("kernel_arg_base_type");
  if (base == "sampler_t" || text("kernel_arg_access_qual") != "none") description["object"] = base;
  return description;
}

std::string typeName(Type *type, bool isSigned) {
  if (auto *vector = dyn_cast<FixedVectorType>(type))
    return typeName(vector->getElementType(), isSigned) + std::to_string(vector->getNumElements());

  if (type->isHalfTy()) return "half";
  if (type->isFloatTy()) return "float";
  if (type->isFloatingPointTy()) return "double";

  const std::string sign = isSigned ? "" : "u";
  switch (type->getIntegerBitWidth()) {
  case 8: return sign + "char";
  case 16: return sign + "short";
  case 32: return sign + "int";
  default: return sign + "long";
  }
}

/// As CL_KERNEL_ATTRIBUTES gives them.
std::string attributesOf(const Function &kernel) {
  SmallVector<std::string> attributes;
  for (StringRef kind : {"reqd_work_group_size", "work_group_size_hint"})
    if (const MDNode *size = kernel.getMetadata(kind))
      attributes.push_back(
          formatv("{0}({1},{2},{3})", kind, numberAt(*size, 0), numberAt(*size, 1), numberAt(*size, 2)));

  if (const MDNode *hint = kernel.getMetadata("vec_type_hint")) {
    Type *type = cast<ValueAsMetadata>(hint->getOperand(0))->getType();
    attributes.push_back("vec_type_hint(" + typeName(type, numberAt(*hint, 1) != 0) + ")");
  }
  return join(attributes, " ");
}

json::Value describeKernel(const Function &kernel) {
  json::Array arguments;
  for (const Argument &argument : kernel.args()) arguments.push_back(describeArgument(argument));

  json::Array required{0, 0, 0};
  if (const MDNode *size = kernel.getMetadata("reqd_work_group_size"))
    required = json::Array{numberAt(*size, 0), numberAt(*size, 1), numberAt(*size, 2)};

  return json::Object{{"name", kernel.getName()},
                      {"arguments", std::move(arguments)},
                      {"reqd_work_group_size", std::move(required)},
                      {"attributes", attributesOf(kernel)}};
}

} // namespace

PreservedAnalyses KernelMetadataPass::run(Module &module, ModuleAnalysisManager &) {
  for (const Function &function : module)
    if (isKernel(function) && function.hasMetadata("kernel_arg_addr_space"))
      module.appendModuleInlineAsm(formatv("// parapet-kernel: {0}", describeKernel(function)).str());
  return PreservedAnalyses::all();
}

} // namespace parapet::passes
