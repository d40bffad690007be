// A program's code: modules of PTX, and what the compiler says of their kernels.
#pragma once

#include "runtime/opencl/entry.h"
#include "sim/ptx/parse/syntax.h"

#include <array>

namespace parapet::opencl {

struct ArgumentInfo {
  std::string name, type;
  cl_kernel_arg_address_qualifier space;
  cl_kernel_arg_access_qualifier access;
  cl_kernel_arg_type_qualifier qualifiers;
  size_t size;
  cl_mem_object_type imageType; ///< 0 unless it is an image.
  bool isSampler;
  bool operator==(const ArgumentInfo &) const = default;
};

struct KernelInfo {
  std::string name, attributes;
  std::vector<ArgumentInfo> arguments;
  std::array<size_t, 3> requiredSize; ///< Zeros if it requires none.
  const sim::ptx::Module *module;
};

class Binary {
public:
  /// Takes what text() gave, or the output of parapet-cc. Throws sim::Unsupported, with the reason, if it is neither.
  static Binary parse(std::string_view text);
  /// The same for one file of PTX.
  static Binary ofPtx(cl_program_binary_type type, std::string_view ptx);

  /// What CL_PROGRAM_BINARIES gives: each module's PTX, after a comment that has the type.
  std::string text() const;
  void append(const Binary &other);
  /// A line for each symbol that is defined twice or, in an executable, not at all.
  std::string linkErrors() const;

  cl_program_binary_type type = CL_PROGRAM_BINARY_TYPE_NONE;
  std::vector<std::shared_ptr<const sim::ptx::Module>> modules;
  std::vector<KernelInfo> kernels;
};

} // namespace parapet::opencl
