#include "driver-shim/secrets/differences.h"

#include "sim/ptx/exec/compiler_table.h"
#include "sim/ptx/exec/source_location.h"

#include <nlohmann/json.hpp>
#include <set>

namespace parapet::driver {
namespace {

using abi::SecretUse;
using sim::secrets::InstructionTrace;
using sim::secrets::Recording;
using Kind = InstructionTrace::Kind;

/// The first is the plain one.
std::vector<SecretUse::Kind> usesOf(Kind kind) {
  switch (kind) {
  case Kind::Branch: return {SecretUse::Branch, SecretUse::LoopCount, SecretUse::SlowArithmetic};
  case Kind::Load: return {SecretUse::LoadAddress};
  case Kind::Store: return {SecretUse::StoreAddress};
  case Kind::Atomic: return {SecretUse::AtomicAddress};
  case Kind::Shared: return {SecretUse::SharedIndex};
  case Kind::Constant: return {SecretUse::ConstantIndex};
  default: return {SecretUse::SlowArithmetic, SecretUse::Hint};
  }
}

/// For scripts.
const char *nameOf(SecretUse::Kind kind) {
  constexpr const char *names[] = {"load",   "branch",   "loop",     "store", "atomic",
                                   "shared", "constant", "division", "hint",  "call"};
  return names[kind];
}

bool isNameOf(std::string_view name, std::string_view path) {
  return path.size() > name.size() && path.ends_with(name) && path[path.size() - name.size() - 1] == '/';
}

void raiseTo(std::atomic<uint64_t> &known, uint64_t value) {
  uint64_t before = known;
  while (before < value)
    if (known.compare_exchange_weak(before, value)) return;
}

/// Whether the hardware did the same for it, though perhaps more or less often.
bool hasSameEffects(const InstructionTrace &one, const InstructionTrace &other) {
  if (one.executions == other.executions) return one.effects == other.effects;
  return one.kind != Kind::Branch && one.leastEffect == other.leastEffect &&
         one.greatestEffect == other.greatestEffect;
}

const char *verdictOf(bool leaks, bool differed) {
  if (leaks) return "leaks";
  return differed ? "hidden" : "undecided";
}

} // namespace

KernelLines::KernelLines(const sim::ptx::Program &program, const abi::KernelSecrets *summary)
    : isSeenByPass_(summary) {
  // PTX has the whole path of a file, and the pass has the name that the compiler was given.
  std::set<std::string_view> givenNames;
  for (const abi::Site &site : compilerTableOf(*program.entry().module).sites) givenNames.insert(site.file);
  if (summary)
    for (const SecretUse &use : summary->uses) givenNames.insert(use.file);
  const auto shortened = [&](const std::string &path) {
    const auto name =
        std::ranges::find_if(givenNames, [&](std::string_view each) { return isNameOf(each, path); });
    return name == givenNames.end() || givenNames.contains(path) ? path : std::string(*name);
  };

  std::map<std::pair<std::string, uint32_t>, size_t> known;
  for (const sim::ptx::Routine &routine : program.routines) {
    isSeenByPass_ &= routine.module == program.entry().module;

    // A branch that the back end has made has no line, and belongs to what comes before it.
    sim::ptx::SourceLocation source;
    for (const sim::ptx::Provenance &provenance : routine.provenance) {
      if (const sim::ptx::SourceLocation own = sourceOf(provenance); own.line != 0)
        source = {shortened(own.file), own.line};

      const auto [entry, isNew] = known.try_emplace({source.file, source.line}, lines_.size());
      if (isNew) lines_.push_back({source.file, source.line});
      indices_.push_back(entry->second);
      provenances_.push_back(&provenance);
    }
  }
  if (!summary) return;

  std::multimap<uint32_t, const SecretUse *> uses;
  for (const SecretUse &use : summary->uses) {
    uses.emplace(use.line, &use);
    warnsOfBranches_ |= std::ranges::count(usesOf(Kind::Branch), use.kind) != 0;
  }
  for (Line &line : lines_)
    for (auto [use, end] = uses.equal_range(line.number); use != end; ++use)
      if (use->second->file == line.file) line.warnings.push_back(use->second);
}

const SecretUse *KernelLines::warningAt(size_t index, Kind kind) const {
  const SecretUse *found = nullptr;
  for (const SecretUse *use : lines_[index].warnings)
    if ((!found || (use->isCertain() && !found->isCertain())) &&
        std::ranges::count(usesOf(kind), use->kind) != 0)
      found = use;
  return found;
}

/// The back end moves branches from line to line, and accesses never.
bool KernelLines::isSuspect(size_t index, Kind kind) const {
  return !isSeenByPass_ || (kind == Kind::Branch ? warnsOfBranches_ : warningAt(index, kind) != nullptr);
}

Differences::Differences(const KernelLines &lines, const Recording &baseline)
    : lines_(lines), baseline_(baseline), shared_(lines.size() * kinds * sizeof(Tally)),
      tallies_(shared_.as<Tally>()) {}

void Differences::addSameSecret(const Recording &repeat) {
  for (uint32_t i = 0; i < repeat.instructions.size(); ++i) {
    const InstructionTrace &was = baseline_.instructions[i];
    const InstructionTrace &is = repeat.instructions[i];
    if (was.decisions != is.decisions) tallies_[slotOf(i, std::max(was.kind, is.kind))].isNoisy = true;
  }
}

/// After a secret branch everything differs. So a difference counts only where a secret has reached the instruction,
/// or where the pass expects one to have come by way of a branch.
void Differences::addOtherSecret(const Recording &repeat) {
  std::set<size_t> differed, unhidden, unexplained;
  std::map<size_t, uint64_t> work;
  for (uint32_t i = 0; i < repeat.instructions.size(); ++i) {
    const InstructionTrace &was = baseline_.instructions[i];
    const InstructionTrace &is = repeat.instructions[i];
    const Kind kind = std::max(was.kind, is.kind);
    if (kind == Kind::None || kind == Kind::Unmodelled) continue;

    const size_t slot = slotOf(i, kind);
    work[slot] += is.work;
    if (was.decisions == is.decisions) continue;

    const bool ranAsOften = was.executions == is.executions;
    const SecretUse *warning = lines_.warningAt(lines_.indexOf(i), kind);
    const bool isExpected = warning && (ranAsOften || warning->isCertain()) && !tallies_[slot].isNoisy;
    if (!was.sawSecret && !is.sawSecret && !isExpected) {
      if (ranAsOften && !hasSameEffects(was, is)) unexplained.insert(slot);
      continue;
    }

    // What ran in only one of the two has nothing to be compared with, unless it varied within that one.
    const InstructionTrace &ran = was.executions != 0 ? was : is;
    const bool ranInBoth = was.executions != 0 && is.executions != 0;
    if (!ranInBoth && (kind == Kind::Branch || ran.leastEffect == ran.greatestEffect)) continue;

    differed.insert(slot);
    if (!ranInBoth || !hasSameEffects(was, is)) unhidden.insert(slot);
  }

  for (const size_t slot : differed) ++tallies_[slot].differed;
  for (const size_t slot : unhidden) ++tallies_[slot].unhidden;
  if (unhidden.empty())
    for (const size_t slot : unexplained) ++tallies_[slot].unexplained;
  for (const auto &[slot, done] : work) {
    raiseTo(tallies_[slot].complementOfLeastWork, ~done);
    raiseTo(tallies_[slot].mostWork, done);
  }
}

nlohmann::json Differences::report() const {
  std::vector<uint64_t> work(tallies_.size());
  std::vector<bool> sawSecret(tallies_.size());
  for (uint32_t i = 0; i < baseline_.instructions.size(); ++i) {
    const InstructionTrace &trace = baseline_.instructions[i];
    work[slotOf(i, trace.kind)] += trace.work;
    if (trace.sawSecret) sawSecret[slotOf(i, trace.kind)] = true;
  }

  nlohmann::json entries = nlohmann::json::array();
  for (size_t slot = 0; slot < tallies_.size(); ++slot) {
    const Tally &tally = tallies_[slot];
    const size_t index = slot / kinds;
    const auto kind = Kind(slot % kinds);
    const uint64_t unexplained = tally.isNoisy ? 0 : tally.unexplained.load();
    const uint64_t differed = tally.differed + unexplained;
    if (differed == 0 && !(sawSecret[slot] && lines_.isSuspect(index, kind))) continue;

    const SecretUse *warning = lines_.warningAt(index, kind);
    const SecretUse::Kind use = warning ? warning->kind : usesOf(kind).front();
    const bool leaks = tally.unhidden + unexplained != 0;
    nlohmann::json &entry = entries.emplace_back(nlohmann::json{{"file", lines_[index].file},
                                                                {"line", lines_[index].number},
                                                                {"kind", nameOf(use)},
                                                                {"subject", SecretUse{use}.subject()},
                                                                {"verdict", verdictOf(leaks, differed != 0)},
                                                                {"differed", differed}});
    if (kind != Kind::Branch && differed != 0)
      entry[kind >= Kind::Shared ? "passes" : "requests"] = {
          {"fixed", work[slot]}, {"least", ~tally.complementOfLeastWork}, {"most", tally.mostWork.load()}};
  }
  return entries;
}

} // namespace parapet::driver
