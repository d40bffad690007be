// What -fparapet=cpu-trace leaves in a program, and the calls that it adds. passes/cpu-trace builds these layouts.
#pragma once

#include <cstdint>

namespace parapet::abi {

constexpr uint32_t cpuTraceVersion = 2;

enum class TraceKind : uint8_t {
  Simple,
  Multiply,
  Divide,
  Float,
  FloatDivide,
  Branch,      ///< A conditional one.
  ForeignCall, ///< To code that may not be traced.
  Move,        ///< A phi: it renames, and takes no slot.
  // Each of these takes one of the segment's words, its address.
  Load,
  Store,
  Update,
  StreamingStore,
  Prefetch,  ///< Its `bytes` are the cache that it fills: 1 or 2.
  Flush,     ///< Takes the line out of all caches.
  WriteBack, ///< Leaves it there, clean.
  // Each of these takes an address and a mask, with a bit for each lane. Its `bytes` are those of one lane.
  MaskedLoad,
  MaskedStore,
  MaskedStreamingStore,
  // Each of these takes the number of its lanes, and an address for each, which is 0 if the lane is masked off.
  Gather,
  Scatter,
  Fill, ///< Takes an address and a length.
  Copy, ///< Takes a destination, a length and a source.
  // These take no word.
  Fence,
  Pause,
};

/// One instruction. Its values are indices into its function's `values`; 0 is none.
struct TraceOp {
  TraceKind kind;
  uint8_t file;
  uint16_t bytes;
  uint16_t result;
  uint16_t sources[3];
  uint32_t line;
};

enum class SegmentEnd : uint8_t {
  Other,
  Return,
  ForeignCall, ///< Its words begin with a TraceCall.
};

/// A basic block, or its part up to a call, a copy or a fill.
struct TraceSegment {
  const TraceOp *ops;
  uint64_t *values; ///< The simulator's: which instruction made each last.
  const char *const *files;
  uint32_t count, valueCount;
  bool startsFunction;
  SegmentEnd end;
  uint16_t id; ///< The simulator's.
  /// It writes to memory, or has a phi. A loop with no such segment can only be waiting for another thread.
  bool changesState;
};

struct TraceCall {
  uint64_t callee;       ///< 0 for inline assembly, and for an intrinsic.
  uint64_t arguments[4]; ///< The first. Those that are neither pointers nor integers are 0.
};
constexpr unsigned traceCallWords = sizeof(TraceCall) / sizeof(uint64_t);

struct TraceGlobal {
  const void *address;
  uint64_t bytes; ///< Or traceFunction.
};
/// Marks a traced function that a foreign call may reach.
constexpr uint64_t traceFunction = ~uint64_t{0};

} // namespace parapet::abi

extern "C" {
void __parapet_cpu_module(uint32_t version, const parapet::abi::TraceGlobal *globals, uint64_t count,
                          uint32_t marksRegions);
/// After the segment has run, but for its last instruction. `taken` is its branch's condition. The words lie in the
/// function's frame.
void __parapet_cpu_ran(parapet::abi::TraceSegment *segment, const uint64_t *words, uint32_t taken);
/// Directly after a call that allocates. For strdup and strndup, `bytes` is 0.
void __parapet_cpu_allocated(const void *block, uint64_t bytes);
void __parapet_cpu_freeing(const void *block);
}
