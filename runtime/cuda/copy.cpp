// Copies and fills of linear and pitched memory, and of variables.
#include "runtime/cuda/copy.h"

#include "driver-shim/host_clock.h"
#include "runtime/cuda/memory.h"
#include "runtime/cuda/module.h"
#include "runtime/cuda/properties.h"
#include "runtime/cuda/stream.h"

#include <algorithm>
#include <fmt/format.h>
#include <utility>

namespace parapet::cuda {
namespace {

/// The program may reuse pageable memory as soon as an asynchronous call returns. Up to this size it is set
/// aside; beyond it the call waits, as CUDA allows.
constexpr uint64_t mostStagedBytes = 64 * sim::KiB;

using Use = driver::HostRequest::Kind;

struct End {
  driver::Region region;
  std::optional<sim::Placement> placement; ///< Nothing for pageable memory.

  bool isPageable() const { return !placement; }
};

/// Many programs never look at the error, so the first such call is pointed out.
void noteOverrun(const void *pointer, uint64_t bytes) {
  static bool noted = false;
  const std::optional<Target> target = targetOf(pointer);
  if (!target || target->object->holds(target->address, bytes) || noted) return;
  noted = true;

  const sim::MemoryObject &object = *target->object;
  Session::current().warn(
      {"copy-error", fmt::format("a copy or fill of {} bytes at offset {} overruns a {}-byte object "
                                 "({}), so it fails with cudaErrorInvalidValue",
                                 bytes, target->address - object.base, object.size, object.origin)});
}

/// With unified addressing the pointer tells where the memory is. The stated direction only adds a check.
End resolve(Place place, const driver::Extent &extent, Use use, bool statedOnDevice) {
  require(place.pointer);
  driver::Region region = driver::Region::onHost(place.pointer, place.rowPitch, place.slicePitch);

  if (!sim::AddressSpace::covers(region.address) && !targetOf(place.pointer)) {
    require(!statedOnDevice);
    return {region, std::nullopt};
  }

  const uint64_t span = region.span(extent);
  const std::optional<Target> known = targetOf(place.pointer);
  Session::current().requested({use, known ? known->address : addressOf(place.pointer), span});
  noteOverrun(place.pointer, span);
  const Target target = requireRange(place.pointer, span);

  region.device = target.object->placement != sim::Placement::Host;
  if (!region.device)
    region.address = addressOf(Session::current().memory().host(target.address, span)).value;
  return {region, target.object->placement};
}

bool isEmpty(const driver::Extent &extent) {
  return product({extent.rowBytes, extent.rows, extent.slices}, cudaErrorInvalidValue) == 0;
}

void stage(driver::Copy &copy) {
  const auto bytes = std::make_shared<std::vector<std::byte>>(copy.extent.bytes());
  const auto staged =
      driver::Region::onHost(bytes->data(), copy.extent.rowBytes, copy.extent.rowBytes * copy.extent.rows);
  driver::perform(driver::Copy{staged, copy.from, copy.extent});

  copy.from = staged;
  copy.keepAlive = bytes;
}

/// A blocking call that only touches device memory does not wait for earlier work: a program with several devices
/// relies on that to keep them all busy. With no earlier work, it ends before a card's host could have queued more.
bool blockingCallWaits(Stream &stream, std::initializer_list<End> ends) {
  forbidCapture(stream);
  const auto isOnDevice = [](const End &end) { return end.placement == sim::Placement::Device; };
  return !std::ranges::all_of(ends, isOnDevice) ||
         (deviceAt(stream.device).flags & cudaDeviceSyncMemops) != 0 || isIdle(stream);
}

bool asynchronousCopyWaits(const End &target, const End &source, uint64_t bytes) {
  const bool staysOnHost = !target.region.device && !source.region.device;
  return staysOnHost || target.isPageable() || (source.isPageable() && bytes > mostStagedBytes);
}

void run(Stream &stream, driver::Work work, bool wait) {
  const driver::Event event = submit(stream, std::move(work));
  if (wait) finish(stream.device, event);
}

void *inVariable(const void *symbol, size_t offset, size_t bytes, Use use) {
  const sim::MemoryObject &variable = variableOf(symbol);
  Session::current().requested({use, variable.base + offset, bytes, &variable});
  require(sim::fitsWithin(offset, bytes, variable.size));
  return pointerTo(variable.base + offset);
}

cudaError_t copyRows(Place to, Place from, size_t width, size_t height, cudaMemcpyKind kind, Order order) {
  return api([&] {
    require(width <= to.rowPitch && width <= from.rowPitch, cudaErrorInvalidPitchValue);
    copy(to, from, {width, height}, kind, order);
  });
}

cudaError_t copyToSymbol(const void *symbol, const void *from, size_t bytes, size_t offset,
                         cudaMemcpyKind kind, Order order) {
  return api([&] {
    require(kind != cudaMemcpyDeviceToHost && kind != cudaMemcpyHostToHost, cudaErrorInvalidMemcpyDirection);
    copy({inVariable(symbol, offset, bytes, Use::Write)}, {from}, {bytes}, kind, order);
  });
}

cudaError_t copyFromSymbol(void *to, const void *symbol, size_t bytes, size_t offset, cudaMemcpyKind kind,
                           Order order) {
  return api([&] {
    require(kind != cudaMemcpyHostToDevice && kind != cudaMemcpyHostToHost, cudaErrorInvalidMemcpyDirection);
    copy({to}, {inVariable(symbol, offset, bytes, Use::Read)}, {bytes}, kind, order);
  });
}

cudaError_t copyToPeer(void *to, int toDevice, const void *from, int fromDevice, size_t bytes, Order order) {
  return api([&] {
    betweenPeers(toDevice, fromDevice, order,
                 [&] { copy({to}, {from}, {bytes}, cudaMemcpyDeviceToDevice, order); });
  });
}

cudaError_t set(cudaPitchedPtr to, int value, cudaExtent extent, Order order) {
  return api([&] {
    require((extent.width <= to.pitch || (extent.height <= 1 && extent.depth <= 1)) &&
            (extent.height <= to.ysize || extent.depth <= 1));
    fill({to.ptr, to.pitch, product({to.pitch, to.ysize}, cudaErrorInvalidValue)},
         {extent.width, extent.height, extent.depth}, {std::byte(value)}, order);
  });
}

} // namespace

void copy(Place to, Place from, driver::Extent extent, cudaMemcpyKind kind, Order order) {
  Stream &stream = streamOf(order.value_or(nullptr));
  require(unsigned(kind) <= cudaMemcpyDefault, cudaErrorInvalidMemcpyDirection);
  if (isEmpty(extent)) return;

  const bool hasRows = extent.rows > 1 || extent.slices > 1;
  require(!hasRows || std::max(to.rowPitch, from.rowPitch) <= largestPitch, cudaErrorInvalidPitchValue);

  const End target =
      resolve(to, extent, Use::Write, kind == cudaMemcpyHostToDevice || kind == cudaMemcpyDeviceToDevice);
  const End source =
      resolve(from, extent, Use::Read, kind == cudaMemcpyDeviceToHost || kind == cudaMemcpyDeviceToDevice);

  driver::Copy work{target.region, source.region, extent};
  if (order && stream.capturing()) {
    record(stream, std::move(work));
    return;
  }

  const bool wait = order ? asynchronousCopyWaits(target, source, extent.bytes())
                          : blockingCallWaits(stream, {target, source});
  if (source.isPageable()) driver::stageOnHost(source.region, extent, false);
  if (source.isPageable() && !wait) stage(work);

  run(stream, std::move(work), wait);
  if (target.isPageable()) driver::stageOnHost(target.region, extent, true);
}

void betweenPeers(int first, int second, Order order, const std::function<void()> &copying) {
  requireDevice(first);
  requireDevice(second);

  if (!order)
    for (const int index : {first, second, thisThread().device}) driver::drain(deviceAt(index).context);
  copying(); // The stream is idle now, so a blocking copy waits.
}

void fill(Place to, driver::Extent extent, std::vector<std::byte> pattern, Order order) {
  Stream &stream = streamOf(order.value_or(nullptr));
  if (isEmpty(extent)) return;

  const End target = resolve(to, extent, Use::Write, true);
  const bool wait = !order && blockingCallWaits(stream, {target});
  run(stream, driver::Fill{target.region, extent, std::move(pattern)}, wait);
}

} // namespace parapet::cuda

using namespace parapet::cuda;

cudaError_t cudaMemcpy(void *to, const void *from, size_t bytes, cudaMemcpyKind kind) {
  const cudaError_t error = api([&] { copy({to}, {from}, {bytes}, kind, blocking); });
  if (error != cudaSuccess) parapet::driver::stageIfAnnounced(to, bytes);
  return error;
}

cudaError_t cudaMemcpyAsync(void *to, const void *from, size_t bytes, cudaMemcpyKind kind,
                            cudaStream_t stream) {
  return api([&] { copy({to}, {from}, {bytes}, kind, stream); });
}

cudaError_t cudaMemcpy2D(void *to, size_t toPitch, const void *from, size_t fromPitch, size_t width,
                         size_t height, cudaMemcpyKind kind) {
  return copyRows({to, toPitch}, {from, fromPitch}, width, height, kind, blocking);
}

cudaError_t cudaMemcpy2DAsync(void *to, size_t toPitch, const void *from, size_t fromPitch, size_t width,
                              size_t height, cudaMemcpyKind kind, cudaStream_t stream) {
  return copyRows({to, toPitch}, {from, fromPitch}, width, height, kind, stream);
}

cudaError_t cudaMemcpyPeer(void *to, int toDevice, const void *from, int fromDevice, size_t bytes) {
  return copyToPeer(to, toDevice, from, fromDevice, bytes, blocking);
}

cudaError_t cudaMemcpyPeerAsync(void *to, int toDevice, const void *from, int fromDevice, size_t bytes,
                                cudaStream_t stream) {
  return copyToPeer(to, toDevice, from, fromDevice, bytes, stream);
}

cudaError_t cudaMemcpyToSymbol(const void *symbol, const void *from, size_t bytes, size_t offset,
                               cudaMemcpyKind kind) {
  return copyToSymbol(symbol, from, bytes, offset, kind, blocking);
}

cudaError_t cudaMemcpyToSymbolAsync(const void *symbol, const void *from, size_t bytes, size_t offset,
                                    cudaMemcpyKind kind, cudaStream_t stream) {
  return copyToSymbol(symbol, from, bytes, offset, kind, stream);
}

cudaError_t cudaMemcpyFromSymbol(void *to, const void *symbol, size_t bytes, size_t offset,
                                 cudaMemcpyKind kind) {
  return copyFromSymbol(to, symbol, bytes, offset, kind, blocking);
}

cudaError_t cudaMemcpyFromSymbolAsync(void *to, const void *symbol, size_t bytes, size_t offset,
                                      cudaMemcpyKind kind, cudaStream_t stream) {
  return copyFromSymbol(to, symbol, bytes, offset, kind, stream);
}

cudaError_t cudaGetSymbolAddress(void **pointer, const void *symbol) {
  return api([&] { at(pointer) = pointerTo(variableOf(symbol).base); });
}

cudaError_t cudaGetSymbolSize(size_t *bytes, const void *symbol) {
  return api([&] { at(bytes) = variableOf(symbol).size; });
}

cudaError_t cudaMemset(void *to, int value, size_t bytes) {
  return set({to}, value, {bytes, 1, 1}, blocking);
}

cudaError_t cudaMemsetAsync(void *to, int value, size_t bytes, cudaStream_t stream) {
  return set({to}, value, {bytes, 1, 1}, stream);
}

cudaError_t cudaMemset2D(void *to, size_t pitch, int value, size_t width, size_t height) {
  return set({to, pitch}, value, {width, height, 1}, blocking);
}

cudaError_t cudaMemset2DAsync(void *to, size_t pitch, int value, size_t width, size_t height,
                              cudaStream_t stream) {
  return set({to, pitch}, value, {width, height, 1}, stream);
}

cudaError_t cudaMemset3D(cudaPitchedPtr to, int value, cudaExtent extent) {
  return set(to, value, extent, blocking);
}

cudaError_t cudaMemset3DAsync(cudaPitchedPtr to, int value, cudaExtent extent, cudaStream_t stream) {
  return set(to, value, extent, stream);
}
