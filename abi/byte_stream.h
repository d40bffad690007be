// The numbers and byte strings of which the tables in a binary are made.
#pragma once

#include <cstdint>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace parapet::abi {

class ByteWriter {
public:
  /// Four bytes, little-endian.
  void word(uint32_t value) {
    for (int shift = 0; shift < 32; shift += 8) bytes_.push_back(static_cast<uint8_t>(value >> shift));
  }

  /// Unsigned LEB128: seven bits a byte, the lowest first.
  void number(uint64_t value) {
    for (; value >= 0x80; value >>= 7) bytes_.push_back(static_cast<uint8_t>(value | 0x80));
    bytes_.push_back(static_cast<uint8_t>(value));
  }

  /// Zigzag encoding: the sign goes in the lowest bit, so that small negative numbers stay short.
  void signedNumber(int64_t value) { number(uint64_t(value) << 1 ^ uint64_t(value >> 63)); }

  /// A count, and that many numbers.
  void numbers(const std::vector<uint32_t> &values) {
    number(values.size());
    for (const uint32_t value : values) number(value);
  }

  template <class Bytes> void append(const Bytes &bytes) {
    bytes_.insert(bytes_.end(), bytes.begin(), bytes.end());
  }

  /// A length, and that many bytes.
  template <class Bytes> void block(const Bytes &bytes) {
    number(bytes.size());
    append(bytes);
  }

  const std::vector<uint8_t> &bytes() const { return bytes_; }

private:
  std::vector<uint8_t> bytes_;
};

/// Reads what ByteWriter wrote. Throws std::runtime_error, naming `subject`, rather than read past the end.
class ByteReader {
public:
  ByteReader(std::span<const uint8_t> bytes, std::string_view subject) : rest_(bytes), subject_(subject) {}

  bool atEnd() const { return rest_.empty(); }

  [[noreturn]] void fail(const std::string &problem) const {
    throw std::runtime_error(std::string(subject_) + " " + problem);
  }

  std::span<const uint8_t> take(size_t count) {
    if (count > rest_.size()) fail("is truncated");
    auto taken = rest_.first(count);
    rest_ = rest_.subspan(count);
    return taken;
  }

  uint32_t word() {
    uint32_t value = 0;
    for (int shift = 0; shift < 32; shift += 8) value |= uint32_t{take(1)[0]} << shift;
    return value;
  }

  uint64_t wideNumber() {
    uint64_t value = 0;
    for (int shift = 0; shift < 64; shift += 7) {
      uint8_t byte = take(1)[0];
      value |= uint64_t{byte & 0x7Fu} << shift;
      if (byte < 0x80) return value;
    }
    fail("is corrupt: a number is too large");
  }

  uint32_t number() {
    const uint64_t value = wideNumber();
    if (value > UINT32_MAX) fail("is corrupt: a number is too large");
    return static_cast<uint32_t>(value);
  }

  int64_t signedNumber() {
    const uint64_t value = wideNumber();
    return int64_t((value >> 1) ^ -(value & 1));
  }

  std::vector<uint32_t> numbers() {
    std::vector<uint32_t> values;
    for (uint32_t left = number(); left > 0; --left) values.push_back(number());
    return values;
  }

  std::string text() {
    const auto bytes = block();
    return {bytes.begin(), bytes.end()};
  }

  template <class Enum> Enum enumerator(Enum last) {
    uint32_t value = number();
    if (value > static_cast<uint32_t>(last)) fail("is corrupt: a kind is unknown");
    return static_cast<Enum>(value);
  }

  std::span<const uint8_t> block() { return take(number()); }

private:
  std::span<const uint8_t> rest_;
  std::string_view subject_;
};

/// 32-bit FNV-1a. Each step is a bijection, so a change to any one byte changes the result.
inline uint32_t checksum(std::span<const uint8_t> bytes) {
  uint32_t hash = 2166136261u;
  for (uint8_t byte : bytes) hash = (hash ^ byte) * 16777619u;
  return hash;
}

} // namespace parapet::abi
