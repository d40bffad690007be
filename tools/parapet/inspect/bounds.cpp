// What the bounds pass found: for each kernel and access, what proves it, or why it is checked.
#include "abi/range_solver.h"
#include "abi/soft_table.h"
#include "sim/core/error.h"
#include "sim/core/text.h"
#include "sim/ptx/exec/compiler_table.h"
#include "tools/parapet/inspect/inspect.h"
#include "tools/parapet/table.h"

#include <cassert>
#include <fmt/format.h>

namespace parapet::tools {
namespace {

using abi::ClaimKind;
using abi::RangeOp;

std::string accessKindName(abi::AccessKind kind) {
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

std::string siteAccessText(const abi::Site &site) {
  if (site.originName.empty()) return accessKindName(site.access);
  return fmt::format("{} '{}'", accessKindName(site.access), site.originName);
}

std::string specialValueName(uint64_t value) {
  if (value == abi::specialValues - 1) return "dimensions";

  constexpr const char *vectors[] = {"threadIdx", "blockDim", "blockIdx", "gridDim", "globalOffset"};
  constexpr std::string_view axes = "xyz";
  return fmt::format("{}.{}", vectors[value / axes.size()], axes[value % axes.size()]);
}

/// As C writes it.
const char *operatorSignOf(RangeOp op) {
  constexpr const char *signs[] = {"+", "-", "*", "<<", ">>", ">>", "/", "/", "%", "%", "&", "|", "^"};
  static_assert(std::size(signs) == unsigned(RangeOp::MinUnsigned) - unsigned(RangeOp::Add));
  assert(op >= RangeOp::Add && op < RangeOp::MinUnsigned);
  return signs[unsigned(op) - unsigned(RangeOp::Add)];
}

class KernelPrinter {
public:
  KernelPrinter(const abi::BoundsTable &table, const abi::KernelRanges &ranges)
      : table_(table), ranges_(ranges), provedAlways_(abi::RangeSolver(ranges, {}).proveAll()),
        provedInLaunches_(provedAlways_) {
    const auto found = std::ranges::find(table.kernels, ranges.kernel, &abi::KernelArguments::kernel);
    if (found != table.kernels.end()) argumentNames_ = found->names;

    for (const abi::KnownLaunch &launch : table.launches)
      if (launch.kernel == ranges.kernel) addLaunch(launch);
  }

  void print() const {
    fmt::print("  kernel {}", sim::readableName(ranges_.kernel));
    if (!launchPlaces_.empty()) fmt::print(", launched at {}", fmt::join(launchPlaces_, ", "));
    fmt::print("\n");

    std::vector<Row> rows;
    for (const auto &[access, claims] : claimsByAccess()) rows.push_back(rowFor(access, claims));
    printTable(rows, "    ");
  }

private:
  /// Unrolling copies an access. The copies share a row if they share a fate.
  struct SourceAccess {
    std::string file;
    uint32_t line, column;
    std::string text, fate;

    auto operator<=>(const SourceAccess &) const = default;
  };

  void addLaunch(const abi::KnownLaunch &launch) {
    const std::vector<bool> proved = abi::RangeSolver(ranges_, launch.facts).proveAll();
    assert(proved.size() == provedInLaunches_.size());

    const bool isFirst = launchPlaces_.empty();
    for (size_t i = 0; i < proved.size(); ++i)
      provedInLaunches_[i] = proved[i] && (isFirst || provedInLaunches_[i]);
    launchPlaces_.push_back(fmt::format("{}:{}", launch.file, launch.line));
  }

  /// Sites are numbered from 1. Null if the table has none for the claim.
  const abi::Site *siteOf(const abi::Claim &claim) const {
    if (claim.site == 0 || claim.site > table_.sites.size()) return nullptr;
    return &table_.sites[claim.site - 1];
  }

  std::map<SourceAccess, std::vector<size_t>> claimsByAccess() const {
    std::map<SourceAccess, std::vector<size_t>> claims;
    for (size_t i = 0; i < ranges_.claims.size(); ++i)
      if (const abi::Site *site = siteOf(ranges_.claims[i]))
        claims[{site->file, site->line, site->column, siteAccessText(*site), fateOf(i)}].push_back(i);
    return claims;
  }

  Row rowFor(const SourceAccess &access, const std::vector<size_t> &claims) const {
    std::string text = access.text;
    if (claims.size() > 1) text += fmt::format(" (x{})", claims.size());

    const abi::Claim &first = ranges_.claims[claims.front()];
    std::string fate = access.fate;
    if (fate.starts_with("decided")) fate += ": offset " + expression(first.offset, 0);
    fate += memberChecksOf(*siteOf(first));

    return {fmt::format("{}:{}:{}", access.file, access.line, access.column), text, fate};
  }

  std::string fateOf(size_t index) const {
    if (provedAlways_[index]) return "proved for every launch";
    if (provedInLaunches_[index]) return "proved for the launches above";

    const abi::Claim &claim = ranges_.claims[index];
    switch (claim.kind) {
    case ClaimKind::UnknownObject: return "checked: its pointer comes from memory, or may be one of several";
    case ClaimKind::UnknownSize:
      return "checked: a copy or assembly becomes accesses that the pass cannot see";
    case ClaimKind::WritesConstant: return "checked: it writes to constant memory";
    case ClaimKind::NotFollowed:
      return "checked: recursion, an unknown call or irregular control flow leads to it";
    default: break;
    }

    if (ranges_.dependsOnData(claim.offset))
      return "checked, unless a guard or mask bounds it at launch: its index depends on data";
    return "decided at launch";
  }

  /// A field of a struct is written as `name@offset`.
  std::string argumentText(const abi::RangeNode &node) const {
    const uint32_t argument = abi::argumentAt(node.value);
    const bool isNamed = argument < argumentNames_.size() && !argumentNames_[argument].empty();
    const std::string name = isNamed ? argumentNames_[argument] : fmt::format("argument{}", argument + 1);

    const uint32_t offset = abi::offsetAt(node.value);
    return offset == 0 ? name : fmt::format("{}@{}", name, offset);
  }

  std::string expression(uint32_t index, unsigned depth) const {
    constexpr unsigned deepestShown = 8;
    if (depth > deepestShown) return "...";

    const abi::RangeNode &node = ranges_.nodes[index];
    const auto operand = [&](size_t i) { return expression(node.operands[i], depth + 1); };
    switch (node.op) {
    case RangeOp::Always:
    case RangeOp::Guard:
    case RangeOp::Unknown: return "?";
    case RangeOp::Constant: return std::to_string(node.value);
    case RangeOp::Argument: return argumentText(node);
    case RangeOp::Special: return specialValueName(node.value);
    case RangeOp::Iteration: return "trip";
    case RangeOp::Recurrence: return fmt::format("({} + trip * {})", operand(0), operand(2));
    case RangeOp::Choice:
      return fmt::format("({} or {})", operand(1), node.operands.size() == 4 ? operand(3) : "...");
    case RangeOp::ZeroExtend:
    case RangeOp::SignExtend:
    case RangeOp::Truncate: return operand(0);
    case RangeOp::MinUnsigned:
    case RangeOp::MinSigned: return fmt::format("min({}, {})", operand(0), operand(1));
    case RangeOp::MaxUnsigned:
    case RangeOp::MaxSigned: return fmt::format("max({}, {})", operand(0), operand(1));
    default: break;
    }

    const std::string left = operand(0);
    if (node.op == RangeOp::Add && left == "0") return operand(1);
    return fmt::format("({} {} {})", left, operatorSignOf(node.op), operand(1));
  }

  const abi::BoundsTable &table_;
  const abi::KernelRanges &ranges_;
  std::vector<std::string> argumentNames_;
  std::vector<bool> provedAlways_, provedInLaunches_; ///< By claim.
  std::vector<std::string> launchPlaces_;             ///< Of the launches that the compiler has seen.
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

bool printBoundsPass(const InspectedFile &file) {
  bool found = false;
  for (const auto &module : file.modules) {
    if (compilerTableOf(*module).ranges.empty()) continue;

    if (!found) fmt::print("bounds\n");
    found = true;

    // With software checks the copies run, and not the kernels that the hardware's proofs are about.
    if (const std::optional<abi::SoftTable> soft = softTableOf(*module)) {
      printSoftChecks(*soft);
      continue;
    }
    for (const abi::KernelRanges &ranges : compilerTableOf(*module).ranges)
      KernelPrinter(compilerTableOf(*module), ranges).print();
  }
  return found;
}

const InspectedPass boundsPass("bounds", printBoundsPass);

} // namespace
} // namespace parapet::tools
