// The sections of a program, a library or an object file, read with libelf.
#pragma once

#include <cstdint>
#include <filesystem>
#include <memory>
#include <string>
#include <vector>

struct Elf;

namespace parapet::tools {

class ElfFile {
public:
  struct Section {
    size_t index = 0;
    std::string name;
    uint32_t type = 0, link = 0; ///< As in Elf64_Shdr.
  };

  /// It has no sections if it is a script, or anything else that is no 64-bit ELF file.
  explicit ElfFile(const std::filesystem::path &path);

  /// In the order of their indices, from the null section on.
  const std::vector<Section> &sections() const { return sections_; }
  /// Empty if the file does not hold it.
  std::string contents(const Section &section) const;
  /// Those of all the sections of this name, one after the other.
  std::string contents(std::string_view name) const;

  struct DynamicEntry {
    int64_t tag; ///< DT_NEEDED and so on.
    uint64_t value;
  };
  /// Those of a section of type SHT_DYNAMIC.
  std::vector<DynamicEntry> dynamicEntries(const Section &section) const;

private:
  std::unique_ptr<Elf, int (*)(Elf *)> elf_;
  std::vector<Section> sections_;
};

/// The string at this offset in a string table; empty if that is outside it.
std::string stringAt(const std::string &table, uint64_t offset);

} // namespace parapet::tools
