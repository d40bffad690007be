// What a GPU's MMU asks of the CPU, for pages that may be on another processor. The fabric answers.
#pragma once

#include "sim/memory/page_table.h"

#include <functional>

namespace parapet::sim {

class Iommu {
public:
  struct Translation {
    PageTable::Mapping mapping;
    bool readMostly; ///< A write must call collapse().
  };

  /// A GPU's TLBs have missed.
  virtual void translate(unsigned gpu, uint64_t page, std::function<void(const Translation &)> done) = 0;
  /// A GPU has walked its own page table. Either it needs translate() all the same, or its TLBs now have the page.
  virtual bool faultsOnGpu(unsigned gpu, uint64_t page) = 0;
  /// Ends a page's copies, and takes it out of all TLBs.
  virtual void collapse(uint64_t page) = 0;

protected:
  ~Iommu() = default;
};

} // namespace parapet::sim
