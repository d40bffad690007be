// The strings of a table, which its other sections refer to by index.
#pragma once

#include "abi/byte_stream.h"

#include <unordered_map>

namespace parapet::abi::detail {

class StringTableWriter {
public:
  size_t indexOf(std::string_view text) {
    auto [entry, isNew] = indices_.try_emplace(text, indices_.size());
    if (isNew) section_.block(text);
    return entry->second;
  }
  const std::vector<uint8_t> &bytes() const { return section_.bytes(); }

private:
  std::unordered_map<std::string_view, size_t> indices_;
  ByteWriter section_;
};

class StringTableReader {
public:
  void add(std::string text) { strings_.push_back(std::move(text)); }

  /// Reads an index, and gives its string.
  const std::string &next(ByteReader &in) const {
    const uint32_t index = in.number();
    if (index >= strings_.size()) in.fail("is corrupt: a string is missing");
    return strings_[index];
  }

private:
  std::vector<std::string> strings_;
};

} // namespace parapet::abi::detail
