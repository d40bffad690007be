// Encrypts the 14-bit IDs that pointers carry, so that a program cannot forge another buffer's.
#pragma once

#include <array>
#include <cstdint>

namespace parapet::sim::gpushield {

using BufferId = uint16_t;
constexpr unsigned idCount = 1 << 14;

/// A permutation of the IDs: a Feistel network whose round functions are tables of AES-128 output.
class IdCipher {
public:
  /// The two halves of the key.
  IdCipher(uint64_t high, uint64_t low);

  uint16_t encrypt(BufferId id) const;
  BufferId decrypt(uint16_t encrypted) const;

private:
  static constexpr unsigned halfBits = 7;
  static constexpr unsigned halfMask = (1 << halfBits) - 1;
  static constexpr unsigned rounds = 10;
  std::array<std::array<uint8_t, 1 << halfBits>, rounds> tables_{};
};

} // namespace parapet::sim::gpushield
