#include "sim/ptx/build/register_allocation.h"

#include "sim/core/error.h"
#include "sim/core/units.h"

#include <algorithm>
#include <cassert>
#include <queue>
#include <utility>

namespace parapet::sim::ptx {
namespace {

constexpr uint32_t none = ~uint32_t{0};

struct Interval {
  uint32_t first = none;
  uint32_t last = 0;

  void cover(uint32_t instruction) {
    first = std::min(first, instruction);
    last = std::max(last, instruction);
  }
};

struct Liveness {
  std::vector<Interval> intervals;            ///< For each register.
  std::vector<std::vector<uint32_t>> liveOut; ///< For each block.
};

Liveness findLiveness(const Draft &draft, const FlowGraph &graph) {
  const size_t registers = draft.registers.size();
  Liveness result{std::vector<Interval>(registers), std::vector<std::vector<uint32_t>>(graph.size())};
  std::vector<std::vector<uint32_t>> readEarlyIn(registers), killedIn(registers);

  // Find the blocks that read each register before they write it, and those that overwrite it in every lane.
  for (uint32_t block = 0; block < graph.size(); ++block)
    for (uint32_t i = graph[block].begin; i < graph[block].end; ++i)
      draft.instructions[i].forEachRegister([&](const DraftOperand &operand) {
        result.intervals[operand.reg].cover(i);
        std::vector<uint32_t> &kills = killedIn[operand.reg];
        if (draft.registers[operand.reg].scratch || (!kills.empty() && kills.back() == block)) return;
        if (!operand.written)
          readEarlyIn[operand.reg].push_back(block);
        else if (!draft.instructions[i].statement->guard)
          kills.push_back(block);
      });

  // Walk back from each read to the writes that can reach it. Each block is marked with the number of the
  // register that it kills or has live, so the marks need no clearing between registers.
  std::vector<uint32_t> killing(graph.size(), none);
  std::vector<uint32_t> liveIn(graph.size(), none);
  std::vector<uint32_t> liveOut(graph.size(), none);
  for (uint32_t reg = 0; reg < registers; ++reg) {
    if (draft.registers[reg].permanent) {
      result.intervals[reg] = {0, none};
      continue;
    }

    for (const uint32_t block : killedIn[reg]) killing[block] = reg;
    std::vector<uint32_t> &work = readEarlyIn[reg];
    while (!work.empty()) {
      const uint32_t block = work.back();
      work.pop_back();
      if (liveIn[block] == reg) continue;

      liveIn[block] = reg;
      result.intervals[reg].cover(graph[block].begin);
      for (const uint32_t predecessor : graph[block].predecessors) {
        if (liveOut[predecessor] == reg) continue;
        liveOut[predecessor] = reg;
        result.liveOut[predecessor].push_back(reg);
        result.intervals[reg].cover(graph[predecessor].end - 1);
        if (killing[predecessor] != reg) work.push_back(predecessor);
      }
    }
  }
  return result;
}

/// How many hardware registers each virtual one takes. A copy of a kernel parameter or of a constant takes
/// none, because real instructions read those straight from constant memory.
std::vector<uint8_t> hardwareWidths(const Draft &draft) {
  std::vector<uint8_t> widths;
  widths.reserve(draft.registers.size());
  for (const VirtualRegister &reg : draft.registers)
    widths.push_back(reg.architectural ? uint8_t(reg.storage) : 0);

  std::vector<uint32_t> writes(widths.size());
  for (const DraftInstruction &instruction : draft.instructions)
    instruction.forEachRegister([&](const DraftOperand &operand) { writes[operand.reg] += operand.written; });

  for (const DraftInstruction &instruction : draft.instructions) {
    bool constant = instruction.parameterOffset || instruction.form().is(Opcode::Mov, Opcode::Cvta);
    for (const DraftOperand &operand : instruction.main.operands)
      if (operand.isRegister() && !operand.written)
        constant &= draft.registers[operand.reg].architectural && widths[operand.reg] == 0;
    if (constant)
      instruction.forEachRegister([&](const DraftOperand &operand) {
        if (operand.written && writes[operand.reg] == 1) widths[operand.reg] = 0;
      });
  }
  return widths;
}

uint32_t peakPressure(const Draft &draft, const FlowGraph &graph, const Liveness &liveness) {
  const std::vector<uint8_t> widths = hardwareWidths(draft);
  std::vector<uint32_t> liveIn(widths.size(), none); // For each register, the block in which it is now live.
  uint32_t peak = 0;
  for (uint32_t block = 0; block < graph.size(); ++block) {
    uint32_t live = 0;
    const auto use = [&](uint32_t reg) {
      if (liveIn[reg] != block) live += widths[reg];
      liveIn[reg] = block;
    };

    std::ranges::for_each(liveness.liveOut[block], use);
    for (uint32_t i = graph[block].end; i-- > graph[block].begin;) {
      peak = std::max(peak, live);
      const DraftInstruction &instruction = draft.instructions[i];
      instruction.forEachRegister([&](const DraftOperand &operand) {
        if (!operand.written || instruction.statement->guard) return;
        if (liveIn[operand.reg] == block) live -= widths[operand.reg];
        liveIn[operand.reg] = none;
      });
      instruction.forEachRegister([&](const DraftOperand &operand) {
        if (!operand.written) use(operand.reg);
      });
    }
  }
  return peak;
}

/// Linear scan over the registers of one class.
void assign(std::vector<uint32_t> registers, const std::vector<Interval> &intervals, uint32_t bytesEach,
            bool architectural, RegisterAllocation &result) {
  std::ranges::sort(registers, {}, [&](uint32_t reg) { return std::pair(intervals[reg].first, reg); });
  std::priority_queue<std::pair<int64_t, uint32_t>> active; // The one that ends first is on top.
  std::vector<RegisterAllocation::Place> free;
  for (const uint32_t reg : registers) {
    assert(intervals[reg].first <= intervals[reg].last);
    while (!active.empty() && -active.top().first < intervals[reg].first) {
      free.push_back(result.places[active.top().second]);
      active.pop();
    }

    if (free.empty()) {
      free.push_back({result.bytes, uint16_t(result.scoreboardRows.size())});
      if (architectural) result.scoreboardRows.push_back({result.bytes, bytesEach});
      result.bytes += bytesEach;
    }

    result.places[reg] = free.back();
    free.pop_back();
    active.emplace(-int64_t{intervals[reg].last}, reg);
  }
}

} // namespace

RegisterAllocation allocateRegisters(const Draft &draft, const FlowGraph &graph) {
  const Liveness liveness = findLiveness(draft, graph);
  RegisterAllocation result{.places = std::vector<RegisterAllocation::Place>(draft.registers.size())};
  result.pressure = peakPressure(draft, graph, liveness);

  // Predicates come last, since rows must stay aligned.
  for (const auto &[storage, bytes] : {std::pair{RegisterClass::Wide, 8 * warpLanes},
                                       {RegisterClass::Narrow, 4 * warpLanes},
                                       {RegisterClass::Predicate, sizeof(LaneMask)}})
    for (const bool architectural : {true, false}) {
      std::vector<uint32_t> registers;
      for (uint32_t reg = 0; reg < draft.registers.size(); ++reg)
        if (draft.registers[reg].storage == storage && draft.registers[reg].architectural == architectural &&
            liveness.intervals[reg].first != none)
          registers.push_back(reg);
      assign(std::move(registers), liveness.intervals, bytes, architectural, result);
    }

  if (result.scoreboardRows.size() > 0xFFFF || result.bytes > 64 * MiB)
    throw Unsupported("a function has more than 65535 registers live at once");
  return result;
}

} // namespace parapet::sim::ptx
