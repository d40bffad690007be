#include "sim/ptx/exec/native/runner.h"

#include "sim/ptx/exec/native/forms.h"

#include <algorithm>

namespace parapet::sim::ptx::native {
namespace {

/// An instruction that keeps going from one object to another is left with the window that it has.
constexpr unsigned mostWastedOpenings = 16;
constexpr uint64_t usesWorthAnOpening = 4;

struct Stretch {
  AddressRange addresses{}; ///< Generic.
  uintptr_t host = 0;
};

/// The memory around an access that the host holds in one piece. Empty if there is none.
Stretch stretchAround(const WarpAccess &access, const Grid &grid) {
  if (access.space == Space::Shared)
    return {{sharedWindow, sharedWindow + access.warp->block().shared().size()}};
  if (access.space != Space::Global && access.space != Space::Const) return {};

  const AddressSpace &memory = grid.environment.memory;
  const MemoryObject *object = memory.find({access.lowest});
  if (!object || !object->live || (grid.launch.mayReach && !grid.launch.mayReach(*object))) return {};

  const std::byte *host = memory.host(object->base, object->size);
  if (!host || host != memory.host(object->base, 1)) return {};
  return {{object->base.value, object->base.value + object->size}, uintptr_t(host)};
}

} // namespace

void Runner::start(const Code &code, Grid &grid) {
  code_ = &code;
  grid_ = &grid;
  if (windows_.size() < code.instructions.size()) windows_.resize(code.instructions.size());
  usesWindows_ = !grid.launch.allowsTags;

  context_.instructions = code.firstOps.data();
  context_.windows = windows_.data();
  context_.origins = reinterpret_cast<const std::byte *>(grid.origins.data());
  context_.environment = grid.launch.environment.data();
  context_.parameters = grid.launch.parameters.data();
}

void Runner::stop() {
  closeWindows();
  code_ = nullptr;
}

uint64_t Runner::run(Warp &warp, uint64_t left) {
  select(warp);
  while (left != 0 && warp.runnable() && !warp.spinning && !warp.isTraced) {
    const uint32_t index = warp.next().index;
    const Code::Instruction &next = code_->instructions[index];
    const Entry entry = next.entries[warp.activeLanes() == allLanes];

    if (entry && (!next.access || windows_[index].move) && warp.jumpsPlainly()) {
      const bool interprets = enter(entry, warp, left);
      left = context_.left;
      if (!interprets || left == 0) continue;
    }

    interpret(warp);
    --left;
  }
  return left;
}

[[gnu::always_inline]] inline void Runner::interpret(Warp &warp) {
  const uint32_t index = warp.next().index;
  const LaneMask lanes = warp.step();
  if (!usesWindows_) return;

  // From now on, any access may have to move a stray with its value.
  if (grid_->environment.shadow.hasMetStrays()) [[unlikely]] {
    closeWindows();
    usesWindows_ = false;
    return;
  }

  const WarpAccess &access = warp.block().processor().access;
  const Op *own = code_->instructions[index].access;
  if (own && lanes != 0 && access.op == own && windows_[index].wastedOpenings < mostWastedOpenings)
    openWindow(windows_[index], access);
}

void Runner::openWindow(Window &window, const WarpAccess &access) {
  const Op &op = *access.op;
  if (!window.op) touched_.push_back(op.index);
  window.op = &op;
  window.wastedOpenings = window.uses < usesWorthAnOpening ? window.wastedOpenings + 1 : 0;
  closeWindow(window);

  const Subscribers &subscribers = grid_->launch.subscribers;
  const Identity identity = access.identities[std::countr_zero(access.lanes | LaneMask{1} << 31)];
  const Stretch stretch = stretchAround(access, *grid_);
  const AddressRange safe = subscribers.safeRange(access, identity, stretch.addresses);
  const uint64_t start = alignUp(safe.start, access.bytes);
  if (safe.start >= safe.end || start + access.bytes > safe.end) return;

  const Form &form = *findForm(op);
  const uint64_t namedWindow = windowFor(op.form().space);
  window.move = access.space == Space::Shared ? form.sharedMover : form.globalMover;
  window.bias = uint64_t(op.immediate) + namedWindow - start;
  window.last = safe.end - access.bytes - start;
  window.host = stretch.host + (start - stretch.addresses.start);
  window.identity = identity;
  window.checksIdentity = !subscribers.isEmpty() && op.operands[1].bank == Operand::Registers;
  window.space = access.space;
  window.bytes = access.bytes;
}

void Runner::closeWindow(Window &window) const {
  if (window.uses != 0)
    grid_->launch.subscribers.countSafe({*window.op, window.space, window.bytes, window.uses});
  window.uses = 0;
  window.move = nullptr;
}

void Runner::closeWindows() {
  for (const uint32_t index : touched_) {
    closeWindow(windows_[index]);
    windows_[index] = {};
  }
  touched_.clear();
}

} // namespace parapet::sim::ptx::native
