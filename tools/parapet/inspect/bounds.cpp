// What the bounds pass found: for each kernel and access, what proves it, or why it is checked.
#include "abi/range_solver.h"
#include "abi/soft_table.h"
#include "sim/core/error.h"
#include "sim/core/text.h"
#include "sim/ptx/exec/compiler_table.h"
#include "tools/parapet/inspect/inspect.h"
#include "tools/parapet/table.h"

#include <fmt/core.h>

namespace parapet::tools {
namespace {

using abi::ClaimKind;
using abi::RangeOp;

std::string nameOf(abi::AccessKind kind) {
  switch (kind) {
  case abi::AccessKind::Load: return "load";
  case abi::AccessKind::Store: return "store";
  case abi::AccessKind::Atomic: return "atomic";
  case abi::AccessKind::Bulk: return "copy";
  case abi::AccessKind::Call: return "call";
  case abi::AccessKind::Alloca: return "alloca";
  }
  return "access";
}

/// A proof is about the whole object, so these checks remain whatever it says.
std::string memberChecksOf(const abi::Site &site) {
  std::string text;
  for (const abi::Part &part : site.parts) {
    if (part.kind == abi::Part::Kind::Passed) {
      text += "; checked against the array that its caller passes";
    } else if (part.kind == abi::Part::Kind::Member) {
      text += fmt::format("; checked against the {}-byte member array", part.bytes);
      if (!part.name.empty()) text += " '" + part.name + "'";
    }
  }
  return text;
}

class KernelPrinter {
public:
  KernelPrinter(const abi::BoundsTable &table, const abi::KernelRanges &ranges)
      : table_(table), ranges_(ranges) {
    const auto found = std::ranges::find(table.kernels, ranges.kernel, &abi::KernelArguments::kernel);
    if (found != table.kernels.end()) names_ = found->names;
    always_ = inKnownLaunches_ = abi::RangeSolver(ranges, {}).proveAll();
    for (const abi::KnownLaunch &launch : table.launches) {
      if (launch.kernel != ranges.kernel) continue;
      const std::vector<bool> proved = abi::RangeSolver(ranges, launch.facts).proveAll();
      for (size_t i = 0; i < proved.size(); ++i)
        inKnownLaunches_[i] = proved[i] && (launches_.empty() || inKnownLaunches_[i]);
      launches_ += fmt::format("{}{}:{}", launches_.empty() ? "" : ", ", launch.file, launch.line);
    }
  }

  void print() const {
    fmt::print("  kernel {}{}\n", sim::readableName(ranges_.kernel),
               launches_.empty() ? "" : ", launched at " + launches_);
    // Unrolling copies an access. The copies share a row if they share a fate.
    std::map<std::tuple<std::string, uint32_t, uint32_t, std::string, std::string>,
             std::pair<size_t, unsigned>>
        groups;
    for (size_t i = 0; i < ranges_.claims.size(); ++i) {
      if (ranges_.claims[i].site - 1 >= table_.sites.size()) continue;
      const abi::Site &site = table_.sites[ranges_.claims[i].site - 1];
      ++groups.try_emplace({site.file, site.line, site.column, accessText(site), fateOf(i)}, i, 0)
            .first->second.second;
    }
    std::vector<Row> rows;
    for (const auto &[key, group] : groups) {
      const auto &[file, line, column, access, fate] = key;
      const abi::Claim &claim = ranges_.claims[group.first];
      const std::string offset = fate.starts_with("decided") ? ": offset " + expression(claim.offset, 0) : "";
      const std::string members = memberChecksOf(table_.sites[claim.site - 1]);
      rows.push_back({fmt::format("{}:{}:{}", file, line, column),
                      access + (group.second > 1 ? fmt::format(" (x{})", group.second) : ""),
                      fmt::format("{}{}{}", fate, offset, members)});
    }
    printTable(rows, "    ");
  }

private:
  static std::string accessText(const abi::Site &site) {
    return nameOf(site.access) + (site.originName.empty() ? "" : " '" + site.originName + "'");
  }

  std::string fateOf(size_t index) const {
    const abi::Claim &claim = ranges_.claims[index];
    if (always_[index]) return "proved for every launch";
    if (inKnownLaunches_[index]) return "proved for the launches above";
    switch (claim.kind) {
    case ClaimKind::UnknownObject: return "checked: its pointer comes from memory, or may be one of several";
    case ClaimKind::UnknownSize:
      return "checked: a copy or assembly becomes accesses that the pass cannot see";
    case ClaimKind::WritesConstant: return "checked: it writes to constant memory";
    case ClaimKind::NotFollowed:
      return "checked: recursion, an unknown call or irregular control flow leads to it";
    default: break;
    }
    return ranges_.dependsOnData(claim.offset)
               ? "checked, unless a guard or mask bounds it at launch: its index depends on data"
               : "decided at launch";
  }

  std::string expression(uint32_t index, unsigned depth) const {
    const abi::RangeNode &node = ranges_.nodes[index];
    if (depth > 8) return "...";
    const auto operand = [&](size_t i) { return expression(node.operands[i], depth + 1); };
    switch (node.op) {
    case RangeOp::Constant: return std::to_string(node.value);
    case RangeOp::Argument: {
      const uint32_t argument = abi::argumentAt(node.value), offset = abi::offsetAt(node.value);
      const std::string name = argument < names_.size() && !names_[argument].empty()
                                   ? names_[argument]
                                   : fmt::format("argument{}", argument + 1);
      return offset == 0 ? name : fmt::format("{}@{}", name, offset);
    }
    case RangeOp::Special: {
      constexpr const char *names[] = {"threadIdx", "blockDim", "blockIdx", "gridDim", "globalOffset"};
      return node.value == abi::specialValues - 1
                 ? "dimensions"
                 : fmt::format("{}.{}", names[node.value / 3], "xyz"[node.value % 3]);
    }
    case RangeOp::Iteration: return "trip";
    case RangeOp::Recurrence: return fmt::format("({} + trip * {})", operand(0), operand(2));
    case RangeOp::Choice:
      return fmt::format("({} or {})", operand(1), node.operands.size() == 4 ? operand(3) : "...");
    default: break;
    }
    if (node.op < RangeOp::ZeroExtend) return "?";
    if (node.op < RangeOp::Add) return operand(0);
    if (node.op >= RangeOp::MinUnsigned)
      return fmt::format("{}({}, {})", node.op < RangeOp::MaxUnsigned ? "min" : "max", operand(0),
                         operand(1));
    std::string left = operand(0), right = operand(1);
    if (node.op == RangeOp::Add && left == "0") return right;
    constexpr const char *signs[] = {"+", "-", "*", "<<", ">>", ">>", "/", "/", "%", "%", "&", "|", "^"};
    return fmt::format("({} {} {})", left, signs[unsigned(node.op) - unsigned(RangeOp::Add)], right);
  }

  const abi::BoundsTable &table_;
  const abi::KernelRanges &ranges_;
  std::vector<std::string> names_;
  std::vector<bool> always_, inKnownLaunches_;
  std::string launches_;
};

std::optional<abi::SoftTable> softTableOf(const sim::ptx::Module &module) try {
  const auto found = module.variables.find(abi::softTableSymbol);
  if (found == module.variables.end()) return std::nullopt;
  // PTX leaves out the zeros at the end of an initial value.
  std::vector<uint8_t> bytes = found->second.initial;
  bytes.resize(std::min(found->second.bytes, bytes.size() + module.text.size()));
  return abi::decodeSoftTable(bytes);
} catch (const std::runtime_error &error) {
  throw sim::Unsupported(module.name + ": " + error.what());
}

void printSoftChecks(const abi::SoftTable &table) {
  constexpr const char *fates[] = {"proved for every launch", "decided at launch", "checked", "unchecked: "};
  for (const auto &[kernel, sites] : table.sites) {
    if (const abi::SoftLaunch *launch = table.launchOf(kernel))
      fmt::print("  kernel {} has software checks, of which a launch's proofs can remove {}\n",
                 sim::readableName(kernel), launch->ranges.claims.size());
    else
      fmt::print("  kernel {} has no software checks\n", sim::readableName(kernel));

    std::vector<Row> rows;
    for (const abi::SoftSite &site : sites)
      rows.push_back({fmt::format("{}:{}:{}", site.file, site.line, site.column), site.access,
                      fates[unsigned(site.fate)] + site.reason});
    printTable(rows, "    ");
  }
}

const InspectedPass bounds("bounds", [](const InspectedFile &file) {
  bool found = false;
  for (const auto &module : file.modules) {
    if (compilerTableOf(*module).ranges.empty()) continue;
    if (!std::exchange(found, true)) fmt::print("bounds\n");

    // With software checks the copies run, and not the kernels that the hardware's proofs are about.
    if (const std::optional<abi::SoftTable> soft = softTableOf(*module)) {
      printSoftChecks(*soft);
      continue;
    }
    for (const abi::KernelRanges &ranges : compilerTableOf(*module).ranges)
      KernelPrinter(compilerTableOf(*module), ranges).print();
  }
  return found;
});

} // namespace
} // namespace parapet::tools
