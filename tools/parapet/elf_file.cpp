#include "tools/parapet/elf_file.h"

#include <cassert>
#include <fcntl.h>
#include <gelf.h>
#include <unistd.h>

namespace parapet::tools {
namespace {

/// Null if the file cannot be read.
Elf *openElf(const std::filesystem::path &path) {
  // Opening a pipe would disturb its writer, and the caller may yet read PTX from it.
  std::error_code missing;
  if (!std::filesystem::is_regular_file(path, missing)) return nullptr;
  const int descriptor = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (descriptor < 0) return nullptr;

  elf_version(EV_CURRENT);
  Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, nullptr);
  elf_cntl(elf, ELF_C_FDREAD); // After this, libelf needs the descriptor no more.
  close(descriptor);
  return elf;
}

} // namespace

ElfFile::ElfFile(const std::filesystem::path &path) : elf_(openElf(path), elf_end) {
  size_t count = 0;
  size_t nameTable = 0;
  if (elf_getshdrnum(elf_.get(), &count) != 0 || elf_getshdrstrndx(elf_.get(), &nameTable) != 0) return;

  for (size_t index = 0; index < count; ++index) {
    const Elf64_Shdr *header = elf64_getshdr(elf_getscn(elf_.get(), index));
    if (!header) return;

    const char *name = elf_strptr(elf_.get(), nameTable, header->sh_name);
    sections_.push_back({index, name ? name : "", header->sh_type, header->sh_link});
  }
}

std::string ElfFile::contents(const Section &section) const {
  assert(section.index < sections_.size());
  const Elf_Data *data = elf_rawdata(elf_getscn(elf_.get(), section.index), nullptr);
  if (!data || !data->d_buf) return {};
  return {static_cast<const char *>(data->d_buf), data->d_size};
}

std::string ElfFile::contents(std::string_view name) const {
  std::string all;
  for (const Section &section : sections_)
    if (section.name == name) all += contents(section);
  return all;
}

std::vector<ElfFile::DynamicEntry> ElfFile::dynamicEntries(const Section &section) const {
  Elf_Data *data = elf_getdata(elf_getscn(elf_.get(), section.index), nullptr);

  std::vector<DynamicEntry> entries;
  GElf_Dyn entry;
  while (gelf_getdyn(data, int(entries.size()), &entry)) entries.push_back({entry.d_tag, entry.d_un.d_val});
  return entries;
}

std::string stringAt(const std::string &table, uint64_t offset) {
  return offset < table.size() ? table.c_str() + offset : "";
}

} // namespace parapet::tools
