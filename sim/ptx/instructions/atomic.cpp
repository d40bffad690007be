// atom and red.
#include "sim/ptx/build/builder.h"
#include "sim/ptx/exec/identity_arithmetic.h"
#include "sim/ptx/exec/lanes.h"
#include "sim/ptx/exec/pointer_state.h"
#include "sim/ptx/exec/stored_pointers.h"
#include "sim/ptx/instructions/access_form.h"
#include "sim/ptx/instructions/floating.h"

#include <algorithm>
#include <atomic>

namespace parapet::sim::ptx {
namespace {

enum class Operation : uint8_t { And, Or, Xor, Cas, Exch, Add, Inc, Dec, Min, Max };

template <class T> T atomicSum(Type type, Space space, T old, T b) {
  if constexpr (sizeof(T) == 8) {
    if (type == Type::F64) return std::bit_cast<T>(std::bit_cast<double>(old) + std::bit_cast<double>(b));
  } else if constexpr (sizeof(T) == 4) {
    const float x = std::bit_cast<float>(old), y = std::bit_cast<float>(b);
    // PTX: on global memory it flushes subnormal inputs and results; on shared memory it keeps them.
    if (type == Type::F32)
      return std::bit_cast<T>(space == Space::Shared ? x + y : flushed(flushed(x) + flushed(y)));
  }

  if (!isFloat(type)) return old + b;

  const auto add = type == Type::F16 || type == Type::F16x2 ? addHalf : addBfloat;
  const uint16_t lower = add(old, b);
  // In two steps, because T may have only 16 bits.
  const uint16_t upper = add(old >> 8 >> 8, b >> 8 >> 8);
  return T(lower | uint32_t{upper} << 16);
}

template <class T> T updated(Operation operation, Type type, Space space, T old, T b, T c) {
  using Signed = std::make_signed_t<T>;
  const bool less = isSigned(type) ? Signed(b) < Signed(old) : b < old;
  switch (operation) {
  case Operation::And: return old & b;
  case Operation::Or: return old | b;
  case Operation::Xor: return old ^ b;
  case Operation::Cas: return old == b ? c : old;
  case Operation::Exch: return b;
  case Operation::Add: return atomicSum(type, space, old, b);
  case Operation::Inc: return old >= b ? 0 : old + 1;
  case Operation::Dec: return old == 0 || old > b ? b : old - 1;
  case Operation::Min: return less ? b : old;
  case Operation::Max: return less ? old : b;
  }
  return old;
}

/// The identity of what the operation has left in memory, where `stored` is that value.
Identity updatedIdentity(Operation operation, StoredPointer old, StoredPointer given, uint64_t stored) {
  switch (operation) {
  case Operation::And: return identityOfAnd(old, given);
  case Operation::Or: return identityOfOr(old.identity, given.identity);
  case Operation::Xor: return old.identity ^ given.identity;
  case Operation::Add: return old.identity + given.identity;
  case Operation::Exch: return given.identity;
  default: return stored == old.value ? old.identity : given.identity;
  }
}

/// Runs `apply`, which makes one lane's operation and gives its old and new values, and does the like for identities.
template <class Apply>
Identity updateWithIdentity(const Warp &warp, Operation operation, Word word, uint64_t seen,
                            StoredPointer given, Apply apply) {
  const Environment &environment = warp.block().grid().environment;
  // A counter needs no lock.
  if (given.identity == 0 && withoutWindow(seen) == seen && !AddressSpace::covers(seen) &&
      !environment.shadow.hasMetStrays())
    return identityByValue(environment.memory, apply().first);

  const std::lock_guard lock(environment.shadow.atomicsMutex);
  const auto [old, stored] = apply();
  const Identity before = identityIn(warp, word, old, identityByValue(environment.memory, old));
  keepIdentity(warp, word, stored, updatedIdentity(operation, {old, before}, given, stored),
               identityByValue(environment.memory, stored));
  return before;
}

/// Operands: the address and its identity, the result, two values, and the type as a constant. Where the values may
/// be pointers, the identity of the second follows.
template <class T, bool OnPointers = false> void update(Warp &warp, const Op &op, LaneMask lanes) {
  const AccessMode mode = AccessMode::of(op);
  HostAddresses host;
  locate(warp, op, lanes, mode.form(AccessKind::Atomic), op.operands, host);
  const WarpAccess &access = warp.block().processor().access;
  if (mode.polls) warp.polled(access.lowest);
  const bool contended = access.space != Space::Shared && !warp.block().processor().timed;

  const auto operation = Operation(mode.detail);
  const auto type = Type(*warp.row<uint32_t>(op.operands[5]));
  Cell<T> *result = warp.row<T>(op.operands[2]);
  const Cell<T> *b = warp.row<T>(op.operands[3]), *c = warp.row<T>(op.operands[4]);

  forEachLane(lanes, [&](unsigned lane) {
    const std::atomic_ref<T> cell(*reinterpret_cast<T *>(host.at[lane]));
    T old = cell.load(std::memory_order_relaxed);
    const auto apply = [&] {
      const auto next = [&] { return updated<T>(operation, type, access.space, old, b[lane], c[lane]); };
      if (contended) {
        while (!cell.compare_exchange_weak(old, next())) continue;
      } else {
        cell.store(next(), std::memory_order_relaxed);
      }
      return std::pair(old, next());
    };

    if constexpr (OnPointers) {
      Identity &returned = warp.pointers().exchanged[lane];
      const StoredPointer given{c[lane], warp.row<Identity>(op.operands[6])[lane]};
      if (laneIsSet<uint32_t>(access.lanes, lane))
        returned = updateWithIdentity(warp, operation, {access.space, access.address[lane], lane}, old, given,
                                      apply);
      else
        returned = identityByValue(warp.block().grid().environment.memory, apply().first);
    } else {
      apply();
    }
    result[lane] = host.at[lane] == host.scratch ? 0 : old;
  });
}

Handler updateOfWidth(unsigned bytes) {
  if (bytes == 2) return update<uint16_t>;
  if (bytes == 4) return update<uint32_t>;
  return update<uint64_t>;
}

void decodeAtomic(Decoder &d) {
  const bool returns = d.form().is(Opcode::Atom);
  AccessMode mode = takeAccessMode(d);
  const auto position = d.takeOneOf({"and", "or", "xor", "cas", "exch", "add", "inc", "dec", "min", "max"});
  if (!position) d.refuse("it names no operation");
  const auto operation = Operation(*position);
  const Type type = d.takeType();
  d.ignore({"noftz"});
  if (bytesOf(type) < 2 || (isFloat(type) && operation != Operation::Add))
    d.refuse("that type is not supported");
  if (mode.space == Space::Const || mode.space == Space::Param) d.refuse("that space is read-only");

  mode.bytes = bytesOf(type);
  mode.detail = *position;
  mode.coherent = true;
  mode.polls = returns;

  ProgramBuilder &program = d.builder().programBuilder();
  program.program().swapsWords |= operation == Operation::Cas && mode.bytes == 4;
  d.builder().instruction().accessBytes = mode.bytes;

  const Argument &b = d.argument(returns + 1);
  const Argument &c = d.argument(returns + (operation == Operation::Cas ? 2 : 1));
  d.address(d.argument(returns)).destination(returns ? d.argument(0) : Argument{}, type);
  d.source(b, type).source(c, type);
  d.constant(uint64_t(type), Type::U32).mode(mode.packed()).flag(Op::Ordered);

  if (mode.bytes == 8 && !isFloat(type) && program.image().tracksPointers()) {
    d.identity(c).emit(update<uint64_t, true>, unitFor(mode.space));
    return;
  }
  d.emit(updateOfWidth(mode.bytes), unitFor(mode.space));
}

const Instruction atomicInstructions[] = {{"atom", decodeAtomic}, {"red", decodeAtomic}};

} // namespace
} // namespace parapet::sim::ptx
