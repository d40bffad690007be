// PTX's types and state spaces.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace parapet::sim::ptx {

enum class Type : uint8_t {
  Pred,
  B8,
  B16,
  B32,
  B64,
  B128,
  U8,
  U16,
  U32,
  U64,
  S8,
  S16,
  S32,
  S64,
  F16,
  F16x2,
  BF16,
  BF16x2,
  F32,
  F64
};

/// From its name without the dot.
std::optional<Type> typeNamed(std::string_view name);
/// A predicate counts as 0.
unsigned bytesOf(Type type);
constexpr bool isSigned(Type type) { return type >= Type::S8 && type <= Type::S64; }
constexpr bool isFloat(Type type) { return type >= Type::F16; }

enum class Space : uint8_t { Generic, Global, Const, Shared, Local, Param };
std::optional<Space> spaceNamed(std::string_view name);

} // namespace parapet::sim::ptx
