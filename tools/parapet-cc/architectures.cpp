#include "tools/parapet-cc/architectures.h"

#include "tools/parapet-cc/errors.h"
#include "tools/parapet-cc/words.h"

#include <fmt/core.h>

#include <array>

namespace parapet::tools::cc {
namespace {

using abi::GpuCode;

/// Those of nvcc 13.0, whose headers support nothing older than the first.
constexpr std::array knownArchitectures{75U, 80U, 86U, 87U, 88U, 89U, 90U, 100U, 103U, 110U, 120U, 121U};
constexpr unsigned oldest = knownArchitectures.front();
constexpr unsigned newestMajor = knownArchitectures.back() / 10 * 10;

GpuCode codeNamed(const std::string &name) {
  // A link-time optimisation ends in machine code.
  const std::optional<GpuCode> code =
      GpuCode::named(name.starts_with("lto_") ? "sm_" + name.substr(4) : name);
  if (!code)
    throw UsageError(fmt::format("'{}' is not a GPU architecture; they look like sm_75 or compute_80", name));

  return code->number < oldest ? GpuCode{.isMachineCode = code->isMachineCode, .number = oldest} : *code;
}

GpuCode ptxFor(GpuCode code) {
  code.isMachineCode = false;
  return code;
}

/// The machine code of -arch=all or -arch=all-major, and the one piece of PTX that goes with it.
std::vector<GpuCode> allCodes(bool majorOnly) {
  std::vector<GpuCode> codes{{.number = newestMajor}};
  for (const unsigned number : knownArchitectures)
    if (!majorOnly || number % 10 == 0 || number == oldest)
      codes.push_back({.isMachineCode = true, .number = number});
  return codes;
}

/// What nvcc makes for one -arch, without a -code.
std::vector<GpuCode> codesImpliedBy(const std::string &name) {
  if (name == "all" || name == "all-major") return allCodes(name == "all-major");

  const GpuCode code = codeNamed(name == "native" ? fmt::format("sm_{}", oldest) : name);
  return {code, ptxFor(code)};
}

} // namespace

void ArchitectureChoice::setArchitecture(const std::string &names) {
  fromArch_.clear();
  addArchitecture(names);
}

void ArchitectureChoice::addArchitecture(const std::string &names) {
  for (const std::string &name : splitWords(names, ","))
    for (const GpuCode &code : codesImpliedBy(name)) fromArch_[ptxFor(code)].insert(code);
}

void ArchitectureChoice::addCode(const std::string &names) {
  for (const std::string &name : splitWords(names, ",")) codes_.insert(codeNamed(name));
}

void ArchitectureChoice::addGeneratedCode(const std::string &specification) {
  // A list of codes stands in brackets or in quotes.
  std::string unquoted = specification;
  std::erase(unquoted, '"');

  std::optional<GpuCode> ptx;
  std::set<GpuCode> codes;
  for (const std::string &word : splitWords(unquoted, ",[]")) {
    const std::string name = word.substr(word.find('=') + 1);
    if (word.starts_with("arch="))
      ptx = ptxFor(codeNamed(name));
    else if (!name.empty())
      codes.insert(codeNamed(name));
  }

  if (!ptx) throw UsageError(fmt::format("-gencode '{}' has no arch=", specification));
  if (codes.empty()) codes = {*ptx};
  fromGencode_[*ptx].merge(codes);
}

std::vector<Architecture> ArchitectureChoice::architectures() const {
  Targets targets = fromGencode_;
  for (const auto &[ptx, implied] : fromArch_) {
    // -code replaces the codes that -arch implies.
    const std::set<GpuCode> &codes = codes_.empty() ? implied : codes_;
    targets[ptx].insert(codes.begin(), codes.end());
  }
  if (targets.empty()) targets[{.number = oldest}] = {{.number = oldest}};

  std::vector<Architecture> all;
  for (const auto &[ptx, codes] : targets) all.push_back({ptx, codes});
  return all;
}

std::string listArchitectures(bool virtualOnes, bool realOnes) {
  std::string lines;
  for (const unsigned number : knownArchitectures) {
    if (virtualOnes && realOnes)
      lines += fmt::format("arch=compute_{0},code=sm_{0}\n", number);
    else
      lines += GpuCode{.isMachineCode = realOnes, .number = number}.name() + '\n';
  }
  return lines;
}

} // namespace parapet::tools::cc
