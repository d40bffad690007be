#include "sim/ptx/build/layout.h"

#include "sim/ptx/build/register_allocation.h"

#include <algorithm>
#include <cassert>

namespace parapet::sim::ptx {
namespace {

Operand placed(const DraftOperand &operand, const RegisterAllocation &allocation) {
  if (!operand.isRegister()) return operand.placed;
  return {Operand::Registers, operand.placed.negated, allocation.places[operand.reg].offset};
}

/// Ops point into these vectors, which must therefore never move.
void reserve(const Draft &draft, Routine &routine) {
  size_t ops = 1;
  size_t operands = draft.instructions.size();
  for (const DraftInstruction &instruction : draft.instructions)
    instruction.forEachOp([&](const DraftOp &op) {
      ++ops;
      operands += op.operands.size();
    });

  routine.ops.reserve(ops);
  routine.operands.reserve(operands);
  routine.scoreboard.reserve(operands);
  routine.provenance.reserve(draft.instructions.size());
}

void addDependences(const Draft &draft, const DraftInstruction &instruction,
                    const RegisterAllocation &allocation, Routine &routine, Op &first) {
  std::vector<uint16_t> &entries = routine.scoreboard;
  const size_t start = entries.size();
  for (const bool written : {true, false}) {
    instruction.forEachRegister([&](const DraftOperand &operand) {
      const uint16_t entry = allocation.places[operand.reg].scoreboardEntry;
      if (operand.written != written || !draft.registers[operand.reg].architectural) return;
      const auto listed = std::find(entries.begin() + start, entries.end(), entry);
      if (listed == entries.end())
        entries.push_back(entry);
      else if (size_t(listed - entries.begin()) < start + first.writes)
        first.readsWritten = true;
    });

    if (written)
      first.writes = entries.size() - start;
    else
      first.dependences = entries.size() - start;
  }
  first.scoreboard = entries.data() + start;
}

/// For each virtual register, whether any op reads it.
std::vector<bool> findReadRegisters(const Draft &draft) {
  std::vector<bool> isRead(draft.registers.size());
  for (const DraftInstruction &instruction : draft.instructions)
    instruction.forEachRegister([&](const DraftOperand &operand) {
      if (!operand.written) isRead[operand.reg] = true;
    });
  return isRead;
}

bool hasUnusedResult(const Draft &draft, const DraftInstruction &instruction,
                     const std::vector<bool> &isRead) {
  bool unused = true;
  instruction.forEachRegister([&](const DraftOperand &operand) {
    if (operand.written && draft.registers[operand.reg].architectural && isRead[operand.reg]) unused = false;
  });
  return unused;
}

Op &addGroup(const DraftInstruction &instruction, const RegisterAllocation &allocation, Routine &routine) {
  const Statement &statement = *instruction.statement;
  const Provenance &provenance = routine.provenance.emplace_back(Provenance{
      &routine, statement.mnemonic, statement.form, statement.ptxLine, statement.source, statement.caller});

  const size_t start = routine.ops.size();
  instruction.forEachOp([&](const DraftOp &op) {
    assert(routine.ops.size() < routine.ops.capacity()); // See reserve().
    routine.ops.push_back({.run = op.run,
                           .operands = routine.operands.data() + routine.operands.size(),
                           .immediate = op.immediate,
                           .mode = op.mode,
                           .operandCount = uint8_t(op.operands.size()),
                           .provenance = &provenance});
    for (const DraftOperand &operand : op.operands) routine.operands.push_back(placed(operand, allocation));
  });

  Op &first = routine.ops[start];
  first.length = routine.ops.size() - start;
  first.flags = instruction.flags | (statement.guard ? Op::Guarded : 0);
  first.unit = instruction.unit;
  first.guard = placed(instruction.guard, allocation);
  return first;
}

void resolveJumps(const DraftInstruction &instruction, Op &main, const std::vector<Op *> &groups,
                  Routine &routine) {
  if (instruction.hasJumpTable) {
    std::vector<const Op *> &table = routine.jumpTables.emplace_back();
    for (const uint32_t target : instruction.targets) table.push_back(groups[target]);
    main.immediate = reinterpret_cast<int64_t>(&table);
  } else if (!instruction.targets.empty()) {
    main.immediate = reinterpret_cast<int64_t>(groups[instruction.targets.front()]);
  }
}

} // namespace

void layOut(const Draft &draft, Routine &routine, Program &program) {
  const FlowGraph graph = buildFlowGraph(draft);
  const RegisterAllocation allocation = allocateRegisters(draft, graph);
  routine.registerBytes = allocation.bytes;
  routine.liveRegisters = allocation.pressure;
  routine.scoreboardRows = allocation.scoreboardRows;
  program.scoreboardEntries = std::max<uint32_t>(program.scoreboardEntries, routine.scoreboardRows.size());

  reserve(draft, routine);
  const std::vector<bool> isRead = findReadRegisters(draft);
  std::vector<Op *> groups;
  for (const DraftInstruction &instruction : draft.instructions) {
    Op &first = addGroup(instruction, allocation, routine);
    groups.push_back(&first);
    for (Op &op : std::span(&first, first.length)) op.index = program.instructionCount;
    ++program.instructionCount;
    addDependences(draft, instruction, allocation, routine, first);
    first.hasUnusedResult = hasUnusedResult(draft, instruction, isRead);
  }

  for (size_t i = 0; i < groups.size(); ++i) {
    const DraftInstruction &instruction = draft.instructions[i];
    resolveJumps(instruction, groups[i][instruction.before.size()], groups, routine);
    // Lanes also wait after a call or a barrier that a guard kept them from.
    if (i > 0 && (groups[i - 1]->unit == Unit::Branch || groups[i - 1]->unit == Unit::Barrier))
      groups[i]->flags |= Op::Joins;
  }

  uint32_t rank = 0;
  for (const uint32_t block : convergenceOrder(graph)) {
    groups[graph[block].begin]->flags |= Op::Joins;
    for (uint32_t i = graph[block].begin; i < graph[block].end; ++i) groups[i]->rank = rank++;
  }
}

} // namespace parapet::sim::ptx
