#include "passes/cpu-trace/memory_calls.h"

#include <llvm/ADT/StringExtras.h>
#include <llvm/ADT/StringSwitch.h>
#include <llvm/IR/IRBuilder.h>
#include <llvm/IR/InlineAsm.h>
#include <llvm/IR/IntrinsicInst.h>
#include <llvm/IR/IntrinsicsX86.h>

using namespace llvm;

namespace parapet::passes {
namespace {

using abi::TraceKind;

constexpr unsigned lineBytes = 64;
constexpr unsigned mostMaskBits = 64;

unsigned lanesOf(const Value *vector) { return cast<FixedVectorType>(vector->getType())->getNumElements(); }

class CallDescriber {
public:
  explicit CallDescriber(CallBase &call) : call_(call), builder_(&call) {}

  std::optional<MemoryCall> intrinsic(Intrinsic::ID id) {
    if (auto *copy = dyn_cast<AnyMemTransferInst>(&call_))
      return MemoryCall{TraceKind::Copy, 0, {copy->getRawDest(), copy->getLength(), copy->getRawSource()}};
    if (auto *fill = dyn_cast<AnyMemSetInst>(&call_))
      return MemoryCall{TraceKind::Fill, 0, {fill->getRawDest(), fill->getLength()}};

    switch (id) {
    case Intrinsic::masked_load: return masked(TraceKind::MaskedLoad, &call_, argument(0), argument(1));
    case Intrinsic::masked_store:
      return masked(TraceKind::MaskedStore, argument(0), argument(1), argument(2));
    case Intrinsic::masked_expandload: return packed(TraceKind::MaskedLoad, &call_, argument(0), argument(1));
    case Intrinsic::masked_compressstore:
      return packed(TraceKind::MaskedStore, argument(0), argument(1), argument(2));
    case Intrinsic::masked_gather: return scattered(TraceKind::Gather, &call_, argument(0), argument(1));
    case Intrinsic::masked_scatter:
      return scattered(TraceKind::Scatter, argument(0), argument(1), argument(2));
    case Intrinsic::prefetch: return prefetch();
    case Intrinsic::x86_sse2_clflush:
    case Intrinsic::x86_clflushopt: return MemoryCall{TraceKind::Flush, 0, {argument(0)}};
    case Intrinsic::x86_clwb: return MemoryCall{TraceKind::WriteBack, 0, {argument(0)}};
    case Intrinsic::x86_sse_sfence:
    case Intrinsic::x86_sse2_lfence:
    case Intrinsic::x86_sse2_mfence: return MemoryCall{TraceKind::Fence};
    case Intrinsic::x86_sse2_pause: return MemoryCall{TraceKind::Pause};
    case Intrinsic::x86_sse3_ldu_dq:
    case Intrinsic::x86_avx_ldu_dq_256:
      return MemoryCall{TraceKind::Load, sizeOf(call_.getType()), {argument(0)}};
    case Intrinsic::x86_mmx_movnt_dq:
    case Intrinsic::x86_directstore32:
    case Intrinsic::x86_directstore64:
      return MemoryCall{TraceKind::StreamingStore, sizeOf(argument(1)->getType()), {argument(0)}};
    case Intrinsic::x86_sse2_maskmov_dqu:
      return masked(TraceKind::MaskedStreamingStore, argument(0), argument(2), argument(1));
    default: return family(call_.getCalledFunction()->getName());
    }
  }

  /// One instruction, whose only operand is its address.
  std::optional<MemoryCall> assembly(StringRef text) {
    text = text.trim(" \t\n;");
    if (text == "pause" || text == "rep; nop" || text == "rep nop" || text == "rep;nop")
      return MemoryCall{TraceKind::Pause};
    if (text == "mfence" || text == "sfence" || text == "lfence") return MemoryCall{TraceKind::Fence};

    const StringRef mnemonic = text.take_until(isSpace);
    const StringRef operand = text.drop_front(mnemonic.size()).ltrim();
    const bool inRegister = operand == "($0)" || operand == "0($0)";
    if (call_.arg_empty() || !call_.getType()->isVoidTy() || !(inRegister || operand == "$0") ||
        !argument(0)->getType()->isIntOrPtrTy())
      return std::nullopt;

    const auto on = [&](TraceKind kind, unsigned bytes = 0) {
      return MemoryCall{kind, bytes, {argument(0)}};
    };
    return StringSwitch<std::optional<MemoryCall>>(mnemonic)
        .Cases({"clflush", "clflushopt"}, on(TraceKind::Flush))
        .Case("clwb", on(TraceKind::WriteBack))
        .Cases({"prefetcht0", "prefetchnta", "prefetchw"}, on(TraceKind::Prefetch, 1))
        .Cases({"prefetcht1", "prefetcht2"}, on(TraceKind::Prefetch, 2))
        .Default(std::nullopt);
  }

private:
  Value *argument(unsigned index) const { return call_.getArgOperand(index); }
  uint64_t sizeOf(Type *type) const { return call_.getDataLayout().getTypeStoreSize(type); }
  uint64_t laneBytes(const Value *data) const { return sizeOf(data->getType()->getScalarType()); }

  /// The x86 intrinsics that come in many widths.
  std::optional<MemoryCall> family(StringRef name) {
    if (!name.consume_front("llvm.x86.")) return std::nullopt;
    if (name.contains(".maskload.")) return masked(TraceKind::MaskedLoad, &call_, argument(0), argument(1));
    if (name.contains(".maskstore."))
      return masked(TraceKind::MaskedStore, argument(2), argument(0), argument(1));
    if (name.contains(".gather") && call_.arg_size() == 5)
      return indexed(TraceKind::Gather, &call_, argument(1), argument(2), argument(3));
    if (name.contains(".scatter") && call_.arg_size() == 5 && argument(3)->getType()->isVectorTy())
      return indexed(TraceKind::Scatter, argument(3), argument(0), argument(2), argument(1));

    // As in avx512.mask.pmov.qb.mem.128, which stores each quadword as a byte.
    if (const size_t end = name.find(".mem.");
        name.starts_with("avx512.mask.pmov") && end != StringRef::npos) {
      MemoryCall store = masked(TraceKind::MaskedStore, argument(1), argument(0), argument(2));
      store.bytes = StringSwitch<unsigned>(name.substr(end - 1, 1)).Case("b", 1).Case("w", 2).Default(4);
      return store;
    }
    return std::nullopt;
  }

  std::optional<MemoryCall> prefetch() {
    const auto constant = [&](unsigned index) { return cast<ConstantInt>(argument(index))->getZExtValue(); };
    const bool ofData = constant(3) == 1;
    if (!ofData) return MemoryCall{TraceKind::Simple};

    // Localities 1 and 2 become prefetcht2 and prefetcht1, which leave the L1 alone.
    const bool skipsL1 = constant(2) == 1 || constant(2) == 2;
    return MemoryCall{TraceKind::Prefetch, skipsL1 ? 2U : 1U, {argument(0)}};
  }

  /// A vector of i1, from an integer with a bit for each lane or a vector with a sign for each.
  Value *activeLanes(Value *mask) {
    Type *type = mask->getType();
    if (type->isIntegerTy())
      return builder_.CreateBitCast(mask,
                                    FixedVectorType::get(builder_.getInt1Ty(), type->getIntegerBitWidth()));
    if (type->isIntOrIntVectorTy(1)) return mask;
    return builder_.CreateIsNeg(builder_.CreateBitCast(mask, VectorType::getInteger(cast<VectorType>(type))));
  }

  Value *maskBits(Value *mask, unsigned lanes) {
    Value *active = activeLanes(mask);
    return builder_.CreateTrunc(builder_.CreateBitCast(active, builder_.getIntNTy(lanesOf(active))),
                                builder_.getIntNTy(lanes));
  }

  MemoryCall masked(TraceKind kind, Value *data, Value *address, Value *mask) {
    if (lanesOf(data) <= mostMaskBits && sizeOf(data->getType()) <= lineBytes)
      return {kind, laneBytes(data), {address, maskBits(mask, lanesOf(data))}};

    // It is wider than any register, and may span more than two lines.
    return perLane(kind == TraceKind::MaskedLoad ? TraceKind::Gather : TraceKind::Scatter, data,
                   lanesOf(data), mask, [&](unsigned lane) {
                     return builder_.CreateConstGEP1_32(data->getType()->getScalarType(), address, lane);
                   });
  }

  /// The active lanes lie side by side in memory.
  std::optional<MemoryCall> packed(TraceKind kind, Value *data, Value *address, Value *mask) {
    if (lanesOf(data) > mostMaskBits) return std::nullopt;

    Value *bits = builder_.CreateZExt(maskBits(mask, lanesOf(data)), builder_.getInt128Ty());
    Value *one = ConstantInt::get(bits->getType(), 1);
    Value *count = builder_.CreateUnaryIntrinsic(Intrinsic::ctpop, bits);
    return MemoryCall{
        kind, laneBytes(data), {address, builder_.CreateSub(builder_.CreateShl(one, count), one)}};
  }

  MemoryCall perLane(TraceKind kind, Value *data, unsigned lanes, Value *mask,
                     function_ref<Value *(unsigned lane)> addressOf) {
    MemoryCall result{kind, laneBytes(data), {builder_.getInt64(lanes)}};
    Value *active = activeLanes(mask);
    for (unsigned lane = 0; lane < lanes; ++lane) {
      Value *address = addressOf(lane);
      result.words.push_back(builder_.CreateSelect(builder_.CreateExtractElement(active, lane), address,
                                                   Constant::getNullValue(address->getType())));
    }
    return result;
  }

  MemoryCall scattered(TraceKind kind, Value *data, Value *addresses, Value *mask) {
    return perLane(kind, data, lanesOf(data), mask,
                   [&](unsigned lane) { return builder_.CreateExtractElement(addresses, lane); });
  }

  /// The last argument is the scale. Where the data and the indices differ in number, the further ones are unused.
  MemoryCall indexed(TraceKind kind, Value *data, Value *base, Value *indices, Value *mask) {
    Value *scale = builder_.CreateZExt(argument(4), builder_.getInt64Ty());
    return perLane(kind, data, std::min(lanesOf(data), lanesOf(indices)), mask, [&](unsigned lane) {
      Value *index = builder_.CreateSExt(builder_.CreateExtractElement(indices, lane), builder_.getInt64Ty());
      return builder_.CreatePtrAdd(base, builder_.CreateMul(index, scale));
    });
  }

  CallBase &call_;
  IRBuilder<> builder_;
};

} // namespace

std::optional<MemoryCall> describeMemoryCall(CallBase &call) {
  if (const auto *assembly = dyn_cast<InlineAsm>(call.getCalledOperand()))
    return isa<CallInst>(call) ? CallDescriber(call).assembly(assembly->getAsmString()) : std::nullopt;
  if (const auto *intrinsic = dyn_cast<IntrinsicInst>(&call))
    return CallDescriber(call).intrinsic(intrinsic->getIntrinsicID());
  return std::nullopt;
}

} // namespace parapet::passes
