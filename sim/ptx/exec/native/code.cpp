#include "sim/ptx/exec/native/code.h"

#include "sim/ptx/exec/native/forms.h"
#include "sim/ptx/exec/native/translation.h"

#include <cstring>
#include <sys/mman.h>

namespace parapet::sim::ptx::native {

std::unique_ptr<Code> Code::load(const Program &program, std::string_view image) {
  if (image.size() < size_t{program.instructionCount} * 2 * sizeof(uint32_t)) return nullptr;
  void *start = mmap(nullptr, image.size(), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (start == MAP_FAILED) return nullptr;

  std::unique_ptr<Code> code(new Code);
  code->mapping_ = {static_cast<std::byte *>(start), image.size()};
  std::memcpy(start, image.data(), image.size());
  if (mprotect(start, image.size(), PROT_READ | PROT_EXEC) != 0) return nullptr;

  code->firstOps = instructionsOf(program);
  const auto *offset = static_cast<const uint32_t *>(start);
  for (const Op *first : code->firstOps) {
    Instruction &instruction = code->instructions.emplace_back();
    for (Entry &entry : instruction.entries) {
      if (*offset != 0) entry = reinterpret_cast<Entry>(code->mapping_.data() + *offset);
      ++offset;
    }

    const Op &own = first[first->provenance->helpersBefore];
    if (const Form *form = findForm(own); form && form->globalMover) instruction.access = &own;
  }

  uint32_t straight = 0;
  for (size_t index = code->firstOps.size(); index-- > 0;) {
    straight = code->firstOps[index]->unit == Unit::Branch ? 1 : straight + 1;
    code->instructions[index].straight = straight;
  }
  return code;
}

Code::~Code() { munmap(mapping_.data(), mapping_.size()); }

} // namespace parapet::sim::ptx::native
