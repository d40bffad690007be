#include "sim/fabric/remote_memory.h"

#include "sim/fabric/pager.h"
#include "sim/gpu/gpu.h"
#include "sim/gpu/gpu_set.h"

namespace parapet::sim {
namespace {

const RealOption cpuMemoryLatency("link.cpu.memory_latency_ns", 70, 0, 1e6,
                                  "For the CPU to serve a GPU's request.");
const Counter remoteRequests("link.remote_requests",
                             "Direct accesses to 64 bytes of another processor's memory.");

constexpr std::array<SectorMask, 2> halves{0b0011, 0b1100};

} // namespace

RemoteMemory::RemoteMemory(GpuSet &gpus, Links &links, Pager &pager)
    : gpus_(gpus), links_(links), pager_(pager),
      cpuMemoryLatency_(links.cyclesIn(gpus.configuration[cpuMemoryLatency])),
      requests_(gpus.counters[remoteRequests]) {}

void RemoteMemory::access(Node from, Request *request) {
  Access *access = &(*accesses_.take() = {request, 0});
  for (const SectorMask half : halves) {
    if ((request->sectors & half) == 0) continue;
    ++access->blocksLeft, ++requests_;
    carry(&(*blocks_.take() = {access, from, SectorMask(request->sectors & half)}), true,
          request->kind != Request::Kind::Read);
  }
  pager_.accessed(from, request->virtualAddress, access->blocksLeft);
}

void RemoteMemory::carry(Block *block, bool outwards, bool withData) {
  const Request &request = *block->access->request;
  const Node home = request.home - 1, from = outwards ? block->from : home,
             to = outwards ? home : block->from;
  const auto delivered =
      outwards ? std::function<void()>([this, block] { serve(block); }) : [this, block] { answered(block); };
  if (!withData) return links_.send(from, to, delivered);
  const VirtualAddress start{request.virtualAddress.value / lineBytes * lineBytes +
                             (block->sectors > halves[0] ? linkBlockBytes : 0)};
  links_.sendBlock(from, to, gpus_.memory.host(start, linkBlockBytes), delivered);
}

void RemoteMemory::serve(Block *block) {
  const Request &wanted = *block->access->request;
  const Cycle now = gpus_.timeline.now();
  if (wanted.home - 1U == links_.cpu())
    return gpus_.timeline.at<&RemoteMemory::answer>(now + cpuMemoryLatency_, this, block);
  Gpu &home = gpus_.gpu(wanted.home - 1);
  Request *request = &(*home.memory().requests().take() = wanted);
  request->requester = this, request->cookie = block, request->home = 0;
  request->port = home.linkPort(wanted.address.value / linkBlockBytes + (block->sectors > halves[0]));
  request->sectors = block->sectors, request->words &= wordsOf(block->sectors);
  home.memory().send(request, now);
}

void RemoteMemory::completed(Request *request, Cycle at) {
  auto *block = static_cast<Block *>(request->cookie);
  gpus_.gpu(block->access->request->home - 1).memory().requests().giveBack(request);
  gpus_.timeline.at<&RemoteMemory::answer>(at, this, block);
}

void RemoteMemory::answer(Block *block) {
  gpus_.counters.charge(block->access->request->account);
  carry(block, false, block->access->request->kind != Request::Kind::Write);
}

void RemoteMemory::answered(Block *block) {
  if (Access *access = block->access; --access->blocksLeft == 0) {
    gpus_.gpu(block->from).memory().deliver(access->request);
    accesses_.giveBack(access);
  }
  blocks_.giveBack(block);
}

} // namespace parapet::sim
