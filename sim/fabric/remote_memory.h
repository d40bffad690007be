// Direct access: a GPU's requests for lines that lie in another processor's memory.
#pragma once

#include "sim/fabric/links.h"
#include "sim/memory/request.h"

namespace parapet::sim {

class GpuSet;
class Pager;

/// Each 64-byte block goes as a request and an answer of its own. A GPU serves it through its L2, and the
/// requester caches it only in an L1.
class RemoteMemory final : Requester {
public:
  RemoteMemory(GpuSet &gpus, Links &links, Pager &pager);

  /// The request has reached the links of this GPU.
  void access(Node from, Request *request);

private:
  struct Access {
    Request *request;
    unsigned blocksLeft;
  };
  struct Block {
    Access *access;
    Node from;
    SectorMask sectors;
  };

  void carry(Block *block, bool outwards, bool withData);
  void serve(Block *block);
  void completed(Request *request, Cycle at) override;
  void answer(Block *block);
  void answered(Block *block);

  GpuSet &gpus_;
  Links &links_;
  Pager &pager_;
  Cycle cpuMemoryLatency_;
  Pool<Access> accesses_;
  Pool<Block> blocks_;
  uint64_t &requests_;
};

} // namespace parapet::sim
