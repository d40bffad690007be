#include "sim/gpu/sampling/cache_warmer.h"

#include "sim/gpu/coalescer.h"
#include "sim/ptx/exec/block.h"

namespace parapet::sim {

void CacheWarmer::accessed(const ptx::WarpAccess &access, ptx::LaneMask /*permitted*/) {
  if (access.warp->block().processor().timed || !sees(access)) return;

  Transactions transactions;
  coalesce(access, lineBytes, transactions);
  for (const Transaction &transaction : transactions.all()) {
    if (const std::optional<PhysicalAddress> address = mmu_.warm(transaction.block))
      memory_.warm(*address, Request::Kind(access.kind), transaction.sectors, transaction.words);
  }
}

} // namespace parapet::sim
