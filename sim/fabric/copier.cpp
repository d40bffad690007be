#include "sim/fabric/copier.h"

#include "sim/core/join.h"
#include "sim/gpu/gpu.h"
#include "sim/gpu/gpu_set.h"

namespace parapet::sim {
namespace {

const IntegerOption copyLatency("copy.latency", 5000, 1, 1000000,
                                "Cycles that each copy takes before its first byte.");

} // namespace

void Copier::time(unsigned device, const Transfer &transfer, std::function<void()> done) {
  gpus_.counters.charge(noAccount);
  if (transfer.kind == CopyKind::HostFault) {
    pager_.serveHostFault(transfer.source, transfer.bytes, std::move(done));
    return;
  }

  const Cycle start = gpus_.timeline.now() + gpus_.configuration[copyLatency];
  gpus_.timeline.at(start, [this, device, transfer, done = std::move(done)] {
    gpus_.counters.charge(noAccount);
    if (transfer.kind != CopyKind::Prefetch)
      startCopy(device, transfer, done);
    else if (gpus_.timing)
      pager_.prefetch(transfer.destination, transfer.bytes, transfer.prefetchTo, done);
    else
      done();
  });
}

Copier::Flows Copier::splitIntoFlows(unsigned device, const Transfer &transfer) const {
  PageTable &pages = gpus_.pages;
  const auto nodeAt = [&](VirtualAddress start, uint64_t offset) {
    return start.value == 0 ? links_.cpu() : pages.homeOf(pages.pageOf(start + offset), device);
  };
  const auto leftInPage = [&](VirtualAddress start, uint64_t offset) {
    return start.value == 0 ? transfer.bytes : pages.pageBytes() - pages.offsetInPage(start + offset);
  };

  Flows flows;
  for (uint64_t offset = 0; offset < transfer.bytes;) {
    const uint64_t bytes = std::min({transfer.bytes - offset, leftInPage(transfer.source, offset),
                                     leftInPage(transfer.destination, offset)});
    const Node to = nodeAt(transfer.destination, offset);
    const Node from = transfer.kind == CopyKind::Fill ? to : nodeAt(transfer.source, offset);

    const VirtualAddress onDevice = transfer.source.value == 0 ? VirtualAddress{} : transfer.source + offset;
    const std::byte *onHost = transfer.hostSource ? transfer.hostSource + offset : nullptr;
    flows[{from, to}].push_back({onDevice, bytes, onHost});
    offset += bytes;
  }
  return flows;
}

void Copier::startCopy(unsigned device, const Transfer &transfer, std::function<void()> done) {
  Flows flows = splitIntoFlows(device, transfer);
  const Join join(std::move(done));
  for (auto &[ends, pieces] : flows) {
    const auto [from, to] = ends;
    if (from != to) {
      startFlow(links_, from, to, std::move(pieces), gpus_.memory, join.add());
      continue;
    }
    if (to == links_.cpu()) continue; // The CPU's own work takes no time.

    // A copy reads and writes each byte, and a fill only writes it.
    uint64_t bytes = 0;
    for (const FlowPiece &piece : pieces)
      bytes += transfer.kind == CopyKind::Fill ? piece.bytes : 2 * piece.bytes;
    gpus_.timeline.at(gpus_.gpu(to).copyLocally(bytes), join.add());
  }
}

} // namespace parapet::sim
