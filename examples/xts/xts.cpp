// A protection to learn from (docs/extending.md): memory encrypted with AES-XTS. It needs no counters and no
// MACs, but a line can only be decrypted once it has arrived.
#include "driver-shim/protection.h"
#include "sim/gpu/gpu.h"

namespace parapet::driver {
namespace {

using namespace sim;

const IntegerOption aesCycles("xts.aes_latency", 40, 0, 10000, "Cycles to encrypt or decrypt a line.");
const Counter decrypted("xts.decrypted", "Lines that came from DRAM.");

/// The hardware, between one GPU's L2 and its DRAM.
class XtsEngine final : public MemoryEngine, Requester {
public:
  XtsEngine(Simulation &simulation, MemorySystem &memory)
      : timeline_(simulation.timeline), memory_(memory), latency_(simulation.configuration[aesCycles]),
        decrypted_(simulation.counters[decrypted]) {}

  void access(Request *request, Cycle at) override {
    if (request->kind == Request::Kind::Write) {
      memory_.toDram(request, at + latency_);
      return;
    }

    // A read of our own, so that its answer comes here first.
    Request *read = memory_.requests().copyOf(*request);
    read->requester = this;
    read->cookie = request;
    memory_.toDram(read, at);
  }
  bool acceptsWrites() override { return true; }
  void overwritten(PhysicalAddress /*start*/, uint64_t /*bytes*/) override {}
  void scrub(PhysicalAddress /*start*/, uint64_t /*bytes*/) override {}
  void warm(PhysicalAddress /*line*/, bool /*writes*/) override {}

private:
  void completed(Request *read, Cycle at) override {
    ++decrypted_;
    timeline_.at<&XtsEngine::answer>(at + latency_, this, static_cast<Request *>(read->cookie));
    memory_.requests().giveBack(read);
  }
  void answer(Request *fill) { fill->requester->completed(fill, timeline_.now()); }

  Timeline &timeline_;
  MemorySystem &memory_;
  Cycle latency_;
  uint64_t &decrypted_;
};

/// The driver's part, which here only installs the hardware.
class Xts final : public Protection {
public:
  explicit Xts(System &system) {
    for (unsigned gpu = 0; gpu < system.gpuCount(); ++gpu)
      system.gpu(gpu).memory().attach(engines_.emplace_back(system, system.gpu(gpu).memory()));
  }

private:
  std::deque<XtsEngine> engines_;
};

const ProtectionRegistration registration({
    .name = "xts",
    .group = "gpu-memory",
    .help = "Encrypted memory without counters or integrity",
    .create = [](System &system) -> std::unique_ptr<Protection> { return std::make_unique<Xts>(system); },
});

} // namespace
} // namespace parapet::driver
