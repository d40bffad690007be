// Runs the steps of a job.
#include "tools/parapet-cc/driver.h"

#include "abi/fat_binary.h"
#include "tools/parapet-cc/clang_commands.h"
#include "tools/parapet-cc/dependency_file.h"
#include "tools/parapet-cc/errors.h"
#include "tools/parapet-cc/late_macros.h"
#include "tools/parapet-cc/nvcc_syntax.h"
#include "tools/parapet-cc/steps.h"
#include "tools/support/installation.h"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>

namespace parapet::tools::cc {
namespace {

namespace fs = std::filesystem;

bool isSource(const Input &input) { return input.language != Language::LinkerInput; }
bool isFile(const Input &input) { return !input.text.starts_with('-'); }
bool isCuda(const Input &input) { return input.language == Language::Cuda; }
bool isOpenCl(const Input &input) { return input.language == Language::OpenCl; }
bool isPtx(const Input &input) { return input.language == Language::Ptx; }
bool hasDeviceCode(const Input &input) { return isCuda(input) || isOpenCl(input) || isPtx(input); }

/// OpenCL has no `__CUDA_ARCH__`, so one module does for all.
std::vector<Architecture> architecturesFor(const Job &job, const Input &source) {
  return isCuda(source) ? job.architectures : std::vector{job.architectures.front()};
}

/// The host's half of bounds-soft asks CUDA which module a device runs, and is told only its number.
void requireDistinctNumbers(const std::vector<Architecture> &architectures) {
  const auto numberOf = [](const Architecture &architecture) { return architecture.ptx.number; };
  assert(std::ranges::is_sorted(architectures, {}, numberOf));

  const auto first = std::ranges::adjacent_find(architectures, {}, numberOf);
  if (first != architectures.end())
    throw UsageError(fmt::format("-fparapet=bounds-soft cannot tell {} and {} apart: name only one of them",
                                 first[0].ptx.name(), first[1].ptx.name()));
}

std::string noteOfCodes(const Architecture &architecture) {
  assert(!architecture.codes.empty());
  std::string note(abi::codesMark);
  for (const abi::GpuCode &code : architecture.codes) note += code.name() + ' ';
  note.back() = '\n';
  return note;
}

/// The source's name without its folder, and with another extension.
std::string renamed(const Input &source, const std::string &extension) {
  return fs::path(source.text).stem().string() + extension;
}

void writeOutput(const std::string &path, const std::string &text) {
  if (path == "-")
    std::fwrite(text.data(), 1, text.size(), stdout);
  else
    writeFile(path, text);
}

class Driver {
public:
  explicit Driver(const Job &job) : job_(job), rules_(job, temporaries_) {}

  void run() {
    if (job_.verbose && std::ranges::none_of(job_.inputs, isOpenCl)) printToolkitSettings(job_);
    checkInputs();

    if (job_.goal == Goal::DeviceLink)
      writeEmptyObject();
    else if (job_.goal == Goal::Archive)
      archive();
    else if (job_.goal <= Goal::PartialLink && std::ranges::none_of(job_.inputs, isOpenCl))
      link();
    else
      translateAll();

    for (const auto &[file, text] : rules_.files()) writeOutput(file, text);
  }

private:
  void checkInputs() const {
    if (std::ranges::none_of(job_.inputs, isFile)) throw UsageError("no input files (see --help)");
    if (job_.emitsLlvm && job_.goal < Goal::Object) throw UsageError("-emit-llvm needs -S, -c or -ptx");

    for (const Input &input : job_.inputs)
      if (isFile(input)) checkFile(input);
  }

  void checkFile(const Input &input) const {
    if (!job_.dryRun && !fs::exists(input.text))
      throw UsageError(fmt::format("no such file: '{}'", input.text));

    std::error_code missing;
    if (fs::equivalent(input.text, job_.output, missing) && fs::is_regular_file(input.text))
      throw UsageError(fmt::format("the output would overwrite the input '{}'", input.text));

    if (isOpenCl(input) && job_.passes.contains("bounds-soft"))
      throw UsageError("-fparapet=bounds-soft is for CUDA: it needs to change the host's launches");
    if (isPtx(input) && job_.goal != Goal::FatBinary)
      throw UsageError(fmt::format("'{}' is PTX, which is supported only with -fatbin", input.text));

    const bool combinesInputs = job_.goal <= Goal::Archive;
    if (combinesInputs && !isOpenCl(input) && std::ranges::any_of(job_.inputs, isOpenCl))
      throw UsageError("an OpenCL source compiles to PTX, and cannot be linked with host code");

    const bool makesOnlyDeviceCode = job_.goal == Goal::Ptx || job_.goal == Goal::FatBinary;
    if (makesOnlyDeviceCode && isSource(input) && !hasDeviceCode(input))
      throw UsageError(fmt::format("'{}' has no device code (-x cu compiles it as CUDA)", input.text));
  }

  std::string outputOr(const fs::path &name) const {
    return job_.output.empty() ? (job_.outputFolder / name).string() : job_.output;
  }

  std::string outputFor(const Input &source, const std::string &extension) const {
    return outputOr(renamed(source, extension));
  }

  /// Each runs Clang on one side of a source. `action` says what to make.
  void runDevice(const Input &source, const Architecture &architecture, const Arguments &action,
                 const std::string &output) {
    const Arguments command = withFiles(deviceCommand(job_, source, architecture), action, source, output);
    runStep(job_, {"device", command, source.text, output, architecture.ptx.name()});
  }

  void runHost(const Input &source, const Arguments &action, const std::string &output) {
    const Arguments command = withFiles(hostCommand(job_, source), action, source, output);
    runStep(job_, {"host", command, source.text, output});
  }

  Arguments withFiles(Arguments command, const Arguments &action, const Input &source,
                      const std::string &output) {
    command = withRespelledFiles(std::move(command), source);
    command += action;
    command.push_back(source.text);
    if (!output.empty()) command += {"-o", output};
    return command;
  }

  /// Clang reads a corrected copy under the file's own name, which diagnostics and line tables keep.
  Arguments withRespelledFiles(Arguments command, const Input &source) {
    if (source.language != Language::Cuda) return command;

    std::map<fs::path, std::string> texts = respellForClang(source.text);
    // A printed command must work by itself, as far as it can, so it keeps its macros.
    if (!job_.dryRun) {
      std::string macros = takeLateMacros(command, job_.commonFlags);
      if (!macros.empty()) texts[findOwnFile("compat/parapet_macros.h")] = std::move(macros);
    }

    for (const auto &[path, text] : texts) {
      const std::string copy = temporaries_.newFile(path.filename());
      writeFile(copy, text);
      command += {"-Xclang", "-remap-file", "-Xclang", withoutSemicolon(path) + ";" + copy};
    }
    return command;
  }

  /// -remap-file ends a name at the first semicolon. Clang knows a file by its inode, so a link to it will do.
  std::string withoutSemicolon(const fs::path &path) {
    if (path.string().find(';') == std::string::npos) return path;

    std::string link = temporaries_.newFile("link");
    fs::create_symlink(fs::absolute(path), link);
    return link;
  }

  void translateAll() {
    const auto sources = std::ranges::count_if(job_.inputs, isSource);
    if (sources == 0) throw UsageError("no source files");
    if (sources > 1 && !job_.output.empty())
      throw UsageError("-o names one file, but each source makes its own");

    for (const Input &input : job_.inputs)
      if (isSource(input)) translate(input);
  }

  /// Takes one source as far as a goal that needs no linker.
  void translate(const Input &source) {
    if (job_.goal == Goal::SyntaxCheck)
      checkSyntax(source);
    else if (job_.goal == Goal::Dependencies)
      listDependencies(source);
    else if (job_.goal == Goal::Preprocessed)
      preprocess(source);
    else if (job_.goal == Goal::FatBinary)
      writeFatBinary(source);
    else if (job_.goal == Goal::Ptx || isOpenCl(source))
      writeDeviceCode(source);
    else
      writeHostCode(source);
  }

  void writeHostCode(const Input &source) {
    assert(job_.goal == Goal::Object || job_.goal == Goal::Assembly);
    const bool makesText = job_.goal == Goal::Assembly;
    Arguments action{makesText ? "-S" : "-c"};
    std::string extension = makesText ? ".s" : ".o";
    if (job_.emitsLlvm) {
      action.emplace_back("-emit-llvm");
      extension = makesText ? ".ll" : ".bc";
    }

    const std::string output = outputFor(source, extension);
    compileHost(source, action, output, output);

    // Clang writes the device's IR too, under these names.
    if (job_.emitsLlvm && isCuda(source) && job_.output.empty())
      for (const Architecture &architecture : job_.architectures) {
        const std::string side = fmt::format("-cuda-nvptx64-nvidia-cuda-sm_{}", architecture.ptx.number);
        runDevice(source, architecture, action, outputFor(source, side + extension));
      }
  }

  void checkSyntax(const Input &source) {
    if (hasDeviceCode(source))
      for (const Architecture &architecture : architecturesFor(job_, source))
        runDevice(source, architecture, {"-fsyntax-only"}, "");
    if (!isOpenCl(source)) runHost(source, {"-fsyntax-only"}, "");
  }

  void listDependencies(const Input &source) {
    const std::string target = fs::path(job_.outputFolder) / renamed(source, ".o");
    if (isOpenCl(source)) {
      runDevice(source, job_.architectures.front(), rules_.lastFlags(target), "");
      return;
    }

    if (isCuda(source))
      for (const Architecture &architecture : architecturesFor(job_, source))
        runDevice(source, architecture, rules_.earlierFlags(), "");
    runHost(source, rules_.lastFlags(target), "");
  }

  /// Of a CUDA source nvcc shows the device's side.
  void preprocess(const Input &source) {
    Arguments action = job_.dependencyFlags;
    action.emplace_back("-E");
    const std::string output = job_.output.empty() ? "-" : job_.output;

    if (hasDeviceCode(source))
      runDevice(source, job_.architectures.front(), action, output);
    else
      runHost(source, action, output);
  }

  void writeDeviceCode(const Input &source) {
    const std::string output = outputFor(source, job_.emitsLlvm ? ".ll" : ".ptx");
    const Architecture &architecture = job_.architectures.front();
    Arguments flags = rules_.lastFlags(output);

    if (job_.emitsLlvm) {
      flags += {"-S", "-emit-llvm"};
      runDevice(source, architecture, flags, output);
    } else {
      const std::string ptx = compilePtx(source, architecture, flags);
      if (!job_.dryRun) writeOutput(output, ptx);
    }
  }

  /// Empty in a dry run.
  std::string compilePtx(const Input &source, const Architecture &architecture, Arguments flags) {
    if (isPtx(source)) return job_.dryRun ? "" : withCacheOperators('\n' + readFile(source.text), job_.ptxas);

    // A printed command must work by itself, as far as it can.
    const bool isLastStep = job_.goal == Goal::Ptx || (isOpenCl(source) && job_.goal != Goal::FatBinary);
    const std::string file =
        job_.dryRun && isLastStep ? outputFor(source, ".ptx") : temporaries_.newFile("device.ptx");

    flags.emplace_back("-S");
    runDevice(source, architecture, flags, file);
    return job_.dryRun ? "" : withCacheOperators(readFile(file), job_.ptxas);
  }

  /// With a `target`, no step of the host follows, and the last step here writes that target's rule.
  std::string compileFatBinary(const Input &source, const std::string &target = "") {
    const std::vector<Architecture> architectures = architecturesFor(job_, source);
    if (job_.passes.contains("bounds-soft")) requireDistinctNumbers(architectures);

    std::vector<std::string> modules;
    for (const Architecture &architecture : architectures) {
      const bool isLast = !target.empty() && &architecture == &architectures.back();
      const Arguments ruleFlags = isLast ? rules_.lastFlags(target) : rules_.earlierFlags();
      std::string ptx = compilePtx(source, architecture, ruleFlags);

      if (job_.keepsPtx && !job_.dryRun && !isPtx(source)) {
        const std::string extension =
            architectures.size() == 1 ? ".ptx" : "." + architecture.ptx.name() + ".ptx";
        writeFile(fs::path(job_.keepFolder) / renamed(source, extension), ptx);
      }

      if (job_.relocatable) ptx += abi::relocatableMark;
      if (architectures.size() > 1) ptx += noteOfCodes(architecture);
      modules.push_back(std::move(ptx));
    }
    return job_.dryRun ? "" : abi::makeFatBinary(modules);
  }

  void writeFatBinary(const Input &source) {
    const std::string output = outputFor(source, ".fatbin");
    const std::string bytes = compileFatBinary(source, output);
    if (!job_.dryRun) writeOutput(output, bytes);
  }

  /// `target` is what a Makefile's rule for this source names.
  void compileHost(const Input &source, const Arguments &action, const std::string &output,
                   const std::string &target) {
    Arguments flags;
    if (isCuda(source)) {
      const std::string fatBinary = temporaries_.newFile("device.fatbin");
      writeFile(fatBinary, compileFatBinary(source));
      flags = {"-Xclang", "-fcuda-include-gpubinary", "-Xclang", fatBinary};
    }

    flags += rules_.lastFlags(target);
    flags += action;
    runHost(source, flags, output);
  }

  /// The inputs in their order, with an object in the place of each source.
  Arguments compileAll() {
    Arguments objects;
    for (const Input &input : job_.inputs) {
      if (isSource(input)) {
        objects.push_back(temporaries_.newFile(renamed(input, ".o")));
        compileHost(input, {"-c"}, objects.back(), outputFor(input, ".o"));
      } else {
        objects.push_back(input.text);
      }
    }
    return objects;
  }

  void link() {
    const std::string output = outputOr("a.out");
    const Arguments inputs = compileAll();

    Arguments command =
        job_.goal == Goal::PartialLink ? partialLinkCommand(inputs) : linkCommand(job_, inputs);
    command += {"-o", output};
    runStep(job_, {.phase = "link", .command = command, .output = output});
  }

  void archive() {
    Arguments members = compileAll();
    std::erase_if(members, [](const std::string &member) { return member.starts_with('-'); });

    // The archiver would add to an old archive.
    const std::string output = outputOr("a.a");
    if (!job_.dryRun && fs::is_regular_file(output)) fs::remove(output);

    // L adds the members of an archive, and not the archive itself.
    Arguments command =
        job_.archiver.empty() ? Arguments{findLlvmTool("llvm-ar"), "qcsL"} : Arguments{job_.archiver, "cr"};
    command += job_.archiverFlags;
    command.push_back(output);
    command += members;
    runStep(job_, {.phase = "archive", .command = command, .output = output});
  }

  /// The loader links device code, so a device link has nothing to add to a program.
  void writeEmptyObject() {
    const std::string output = outputOr("a_dlink.o");
    const Arguments command{findLlvmTool("clang"), "-x", "c", "-c", "/dev/null", "-o", output};
    runStep(job_, {.phase = "link", .command = command, .output = output});
  }

  const Job &job_;
  TemporaryFolder temporaries_;
  DependencyRules rules_;
};

} // namespace

void runJob(const Job &job) { Driver(job).run(); }

} // namespace parapet::tools::cc
