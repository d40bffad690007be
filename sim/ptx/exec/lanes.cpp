// Finds the vector instructions that handlers may use.
#include "sim/ptx/exec/lanes.h"

#include <algorithm>
#include <cstdlib>
#include <string_view>

namespace parapet::sim::ptx {
namespace {

VectorIsa supported() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  if (__builtin_cpu_supports("x86-64-v4")) return VectorIsa::Avx512;
  if (__builtin_cpu_supports("x86-64-v3")) return VectorIsa::Avx2;
#endif
  return VectorIsa::Baseline;
}

VectorIsa allowed() {
  const char *setting = std::getenv("PARAPET_VECTOR_ISA");
  const std::string_view name = setting ? setting : "";
  if (name == "baseline") return VectorIsa::Baseline;
  if (name == "avx2") return VectorIsa::Avx2;
  return VectorIsa::Avx512;
}

} // namespace

VectorIsa hostVectorIsa() {
  static const VectorIsa isa = std::min(supported(), allowed());
  return isa;
}

} // namespace parapet::sim::ptx
