// What the driver and the texture instructions agree on.
#pragma once

#include "sim/core/units.h"

#include <array>

namespace parapet::sim::ptx {

/// A texture or surface handle is the device address of one of these. Texels are stored row by row.
struct TextureDescriptor {
  enum class Channel : uint8_t { Signed, Unsigned, Float };
  enum class Addressing : uint8_t { Wrap, Clamp, Mirror, Border };

  static constexpr uint32_t expectedMagic = 0x54455831;
  uint32_t magic = expectedMagic;
  VirtualAddress data;
  uint32_t width = 1, height = 1, depth = 1; ///< In texels. Layers and cube faces count as depth.
  uint64_t rowBytes = 0;                     ///< A slice is `height` rows.
  Channel channel = Channel::Float;
  uint8_t channels = 1;
  uint8_t channelBytes = 4;
  /// For red, green, blue and alpha, the channel that it reads. One that the texel lacks is 0, or 1 if the fourth.
  std::array<uint8_t, 4> swizzle{0, 1, 2, 3};
  Addressing addressing[3] = {Addressing::Clamp, Addressing::Clamp, Addressing::Clamp};
  bool linearMemory = false; ///< For tex1Dfetch: an index out of range reads zero.
  bool normalisedCoordinates = false;
  bool normalisedValues = false; ///< Integers are read as floats in [0, 1] or [-1, 1].
  bool linearFilter = false;
  float border[4] = {}; ///< If integers are read, these are their bits.
};

} // namespace parapet::sim::ptx
