#include "driver-shim/format.h"

#include "sim/ptx/exec/narrow_float.h"

#include <algorithm>
#include <bit>
#include <cstdio>

namespace parapet::driver {
namespace {

/// Caps a width or a precision, which may come from a stray argument.
constexpr int widestField = 1 << 16;

struct Conversion {
  std::string flags;
  int width = 0;
  int precision = -1;
  int elements = 0;   ///< 0 for a scalar.
  unsigned bytes = 4; ///< As the length modifier says.
  char letter = 0;
};

struct Unreadable {};

double asReal(uint64_t bits, unsigned bytes) {
  if (bytes == 8) return std::bit_cast<double>(bits);
  return bytes == 4 ? std::bit_cast<float>(uint32_t(bits))
                    : sim::ptx::decodeFloat(bits, sim::ptx::halfFormat);
}

bool isOneOf(char letter, std::string_view letters) { return letters.find(letter) != std::string_view::npos; }

class Formatter {
public:
  Formatter(uint64_t arguments, const sim::ptx::MemoryReader &read) : arguments_(arguments), read_(read) {}

  Formatted run(uint64_t address) {
    const std::string format = readString(address, -1);
    for (rest_ = format; !rest_.empty();) {
      const std::string_view from = rest_;
      if (accept("%%")) {
        result_.text += '%';
      } else if (!accept("%")) {
        result_.text += take();
      } else if (const auto conversion = parse()) {
        convert(*conversion);
      } else {
        result_.text += from.substr(0, from.size() - rest_.size());
      }
    }
    return std::move(result_);
  }

private:
  char peek() const { return rest_.empty() ? '\0' : rest_.front(); }
  char take() {
    const char next = peek();
    if (!rest_.empty()) rest_.remove_prefix(1);
    return next;
  }
  bool accept(std::string_view text) {
    if (!rest_.starts_with(text)) return false;
    rest_.remove_prefix(text.size());
    return true;
  }

  int number() {
    int value = 0;
    while (isOneOf(peek(), "0123456789")) value = std::min(widestField, value * 10 + (take() - '0'));
    return value;
  }

  int field() {
    if (!accept("*")) return number();

    const auto given = int32_t(load(nextArgument(4), 4));
    return std::clamp(given, -widestField, widestField);
  }

  std::optional<Conversion> parse() {
    Conversion conversion;
    while (isOneOf(peek(), "-+ #0")) conversion.flags += take();
    conversion.width = field();
    if (accept(".")) conversion.precision = field();

    const bool vector = accept("v");
    if (vector) conversion.elements = number();

    static constexpr std::pair<std::string_view, unsigned> lengths[] = {
        {"hh", 1}, {"hl", 4}, {"h", 2}, {"ll", 8}, {"l", 8}, {"z", 8}, {"j", 8}, {"t", 8}, {"L", 8}};
    const auto *length =
        std::ranges::find_if(lengths, [&](const auto &entry) { return accept(entry.first); });
    if (length != std::end(lengths)) conversion.bytes = length->second;

    conversion.letter = take();
    if (vector && (conversion.elements < 2 || conversion.elements > 16)) return std::nullopt;
    if (!isOneOf(conversion.letter, vector ? "diouxXfFeEgGaA" : "diouxXfFeEgGaAcsp")) return std::nullopt;
    return conversion;
  }

  void convert(Conversion conversion) {
    if (conversion.elements == 0) {
      if (isOneOf(conversion.letter, "fFeEgGaAsp")) conversion.bytes = 8;
      const unsigned promoted = std::max(4U, conversion.bytes);
      printValue(conversion, load(nextArgument(promoted), promoted));
      return;
    }

    const uint64_t address = nextArgument(std::bit_ceil(unsigned(conversion.elements)) * conversion.bytes);
    for (int element = 0; element < conversion.elements; ++element) {
      if (element != 0) result_.text += ',';
      printValue(conversion, load(address + element * conversion.bytes, conversion.bytes));
    }
  }

  void printValue(const Conversion &conversion, uint64_t bits) {
    // Shifting up and back extends the value from its own width, by its sign if it has one.
    const unsigned spare = 64 - 8 * conversion.bytes;
    switch (conversion.letter) {
    case 'd':
    case 'i': print(conversion, "ll", static_cast<long long>(bits << spare) >> spare); break;
    case 'o':
    case 'u':
    case 'x':
    case 'X': print(conversion, "ll", static_cast<unsigned long long>(bits << spare) >> spare); break;
    case 'c': print(conversion, "", int(bits)); break;
    case 'p': print(conversion, "", reinterpret_cast<void *>(bits)); break;
    case 's': print(conversion, "", bits ? readString(bits, conversion.precision).c_str() : "(null)"); break;
    default: print(conversion, "", asReal(bits, conversion.bytes)); break;
    }
  }

  template <class Value> void print(const Conversion &conversion, const char *length, Value value) {
    const std::string format = "%" + conversion.flags + "*.*" + length + conversion.letter;
    const auto into = [&](char *buffer, size_t size) {
      return std::snprintf(buffer, size, format.c_str(), conversion.width, conversion.precision, value);
    };

    const size_t at = result_.text.size();
    const size_t size = std::max(0, into(nullptr, 0));
    result_.text.resize(at + size);
    into(&result_.text[at], size + 1);
  }

  uint64_t nextArgument(uint64_t bytes) {
    ++result_.arguments;
    offset_ = sim::alignUp(offset_, bytes) + bytes;
    return arguments_ + offset_ - bytes;
  }

  uint64_t load(uint64_t address, unsigned bytes) const {
    uint64_t value = 0;
    if (!read_(address, &value, bytes)) throw Unreadable{};
    return value;
  }

  std::string readString(uint64_t address, int most) const {
    std::string text;
    while (most < 0 || text.size() < size_t(most)) {
      const char next = char(load(address + text.size(), 1));
      if (next == '\0') break;
      text += next;
    }
    return text;
  }

  uint64_t arguments_;
  uint64_t offset_ = 0;
  const sim::ptx::MemoryReader &read_;
  std::string_view rest_;
  Formatted result_;
};

} // namespace

std::optional<Formatted> formatForKernel(uint64_t format, uint64_t arguments,
                                         const sim::ptx::MemoryReader &read) {
  try {
    return Formatter(arguments, read).run(format);
  } catch (const Unreadable &) {
    return std::nullopt;
  }
}

} // namespace parapet::driver
