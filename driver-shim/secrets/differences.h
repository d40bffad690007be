// Where a launch's repeats have differed from its baseline, by source line.
#pragma once

#include "driver-shim/secrets/forks.h"
#include "sim/ptx/exec/program.h"
#include "sim/secrets/recording.h"

#include <atomic>
#include <nlohmann/json_fwd.hpp>

namespace parapet::driver {

/// The lines of a kernel's instructions, and what the secrets pass has warned of there.
class KernelLines {
public:
  using Kind = sim::secrets::InstructionTrace::Kind;
  struct Line {
    std::string file;
    uint32_t number;
    std::vector<const abi::SecretUse *> warnings;
  };

  KernelLines(const sim::ptx::Program &program, const abi::KernelSecrets *summary);

  size_t size() const { return lines_.size(); }
  const Line &operator[](size_t index) const { return lines_[index]; }
  size_t indexOf(uint32_t instruction) const { return indices_[instruction]; }
  const sim::ptx::Provenance &provenanceOf(uint32_t instruction) const { return *provenances_[instruction]; }

  /// What the pass has said of instructions of this kind at this line. Null if nothing.
  const abi::SecretUse *warningAt(size_t index, Kind kind) const;
  /// Whether the pass agrees that a secret may reach it. It does if it has not seen the kernel.
  bool isSuspect(size_t index, Kind kind) const;

private:
  std::vector<Line> lines_;
  std::vector<size_t> indices_;
  std::vector<const sim::ptx::Provenance *> provenances_;
  bool isSeenByPass_;
  bool warnsOfBranches_ = false;
};

/// Forks add to it, and their parent reads it.
class Differences {
public:
  Differences(const KernelLines &lines, const sim::secrets::Recording &baseline);

  /// What differs in a repeat with the same secret is chance, as under RCoal.
  void addSameSecret(const sim::secrets::Recording &repeat);
  void addOtherSecret(const sim::secrets::Recording &repeat);

  /// An entry for each line at which a secret made a difference, or reached something without making any.
  nlohmann::json report() const;

private:
  using Kind = KernelLines::Kind;
  static constexpr size_t kinds = Kind::Unmodelled + 1;

  /// Of one kind of instruction at one line.
  struct Tally {
    std::atomic<uint64_t> differed, unhidden; ///< Repeats in which the secret did that.
    std::atomic<uint64_t> unexplained; ///< Those in which it differed though no secret was seen to reach it.
    /// Complemented, so that zeroed memory stands for "none yet", and the least is found by raising it.
    std::atomic<uint64_t> complementOfLeastWork;
    std::atomic<uint64_t> mostWork;
    std::atomic<bool> isNoisy;
  };

  size_t slotOf(uint32_t instruction, Kind kind) const { return lines_.indexOf(instruction) * kinds + kind; }

  const KernelLines &lines_;
  const sim::secrets::Recording &baseline_;
  SharedBytes shared_;
  std::span<Tally> tallies_;
};

} // namespace parapet::driver
