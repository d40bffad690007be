// Runs the steps of a job.
#include "tools/parapet-cc/driver.h"

#include "abi/fat_binary.h"
#include "tools/parapet-cc/clang_commands.h"
#include "tools/parapet-cc/dependency_file.h"
#include "tools/parapet-cc/errors.h"
#include "tools/parapet-cc/late_macros.h"
#include "tools/parapet-cc/nvcc_syntax.h"
#include "tools/support/installation.h"

#include <fmt/core.h>

#include <algorithm>

namespace parapet::tools::cc {
namespace {

namespace fs = std::filesystem;

bool isSource(const Input &input) { return input.language != Language::LinkerInput; }
bool isFile(const Input &input) { return !input.text.starts_with('-'); }
bool isOpenCl(const Input &input) { return input.language == Language::OpenCl; }
bool hasDeviceCode(const Input &input) { return input.language == Language::Cuda || isOpenCl(input); }

class Driver {
public:
  explicit Driver(const Job &job) : job_(job) {}

  void run() {
    checkInputs();
    if (job_.goal == Goal::DeviceLink) return writeEmptyObject();
    if (job_.goal == Goal::Archive) return archive();
    if (job_.goal == Goal::Program && std::ranges::none_of(job_.inputs, isOpenCl)) return link();

    auto sources = std::ranges::count_if(job_.inputs, isSource);
    if (sources == 0) throw UsageError("no source files");
    if (sources > 1 && !job_.output.empty())
      throw UsageError("-o names one file, but each source makes its own");
    for (const Input &input : job_.inputs)
      if (isSource(input)) translate(input);
  }

private:
  void checkInputs() const {
    if (std::ranges::none_of(job_.inputs, isFile)) throw UsageError("no input files (see --help)");
    for (const Input &input : job_.inputs) {
      if (!isFile(input)) continue;
      if (!job_.dryRun && !fs::exists(input.text))
        throw UsageError(fmt::format("no such file: '{}'", input.text));
      std::error_code missing;
      if (fs::equivalent(input.text, job_.output, missing) && fs::is_regular_file(input.text))
        throw UsageError(fmt::format("the output would overwrite the input '{}'", input.text));
      if (isOpenCl(input) && job_.passes.contains("bounds-soft"))
        throw UsageError("-fparapet=bounds-soft is for CUDA: it needs to change the host's launches");
      bool needsHostCode = job_.goal == Goal::Program || job_.goal == Goal::Archive;
      if (!isOpenCl(input) && needsHostCode && std::ranges::any_of(job_.inputs, isOpenCl))
        throw UsageError("an OpenCL source compiles to PTX, and cannot be linked with host code");
      if (isSource(input) && !hasDeviceCode(input) &&
          (job_.goal == Goal::Ptx || job_.goal == Goal::FatBinary))
        throw UsageError(fmt::format("'{}' has no device code (-x cu compiles it as CUDA)", input.text));
    }
  }

  std::string outputOr(const fs::path &name) const {
    return job_.output.empty() ? (job_.outputFolder / name).string() : job_.output;
  }

  std::string outputFor(const Input &source, const char *extension) const {
    return outputOr(fs::path(source.text).filename().replace_extension(extension));
  }

  Arguments device(const Input &source) { return withRespelledFiles(deviceCommand(job_, source), source); }
  Arguments host(const Input &source) { return withRespelledFiles(hostCommand(job_, source), source); }

  /// Clang reads a corrected copy under the file's own name, which diagnostics and line tables keep.
  Arguments withRespelledFiles(Arguments command, const Input &source) {
    if (source.language != Language::Cuda) return command;
    std::map<fs::path, std::string> texts = respellForClang(source.text);
    // A printed command must work by itself, as far as it can.
    if (std::string macros = job_.dryRun ? "" : takeLateMacros(command, job_.commonFlags); !macros.empty())
      texts[findOwnFile("compat/parapet_macros.h")] = std::move(macros);
    for (const auto &[path, text] : texts) {
      std::string copy = temporaries_.newFile(path.filename());
      writeFile(copy, text);
      command += {"-Xclang", "-remap-file", "-Xclang", path.string() + ";" + copy};
    }
    return command;
  }

  /// Takes one source as far as a goal that needs no linker.
  void translate(const Input &source) {
    if (job_.goal == Goal::Preprocessed) return preprocess(source);
    if (job_.goal == Goal::SyntaxCheck) {
      if (hasDeviceCode(source)) execute(device(source), {"-fsyntax-only", source.text});
      if (!isOpenCl(source)) execute(host(source), {"-fsyntax-only", source.text});
    } else if (job_.goal == Goal::FatBinary) {
      compileFatBinary(source, outputFor(source, ".fatbin"));
    } else if (job_.goal == Goal::Ptx || isOpenCl(source)) {
      Arguments command = device(source);
      execute(command += job_.dependencyFlags, {"-S", source.text, "-o", outputFor(source, ".ptx")});
    } else if (job_.goal == Goal::Assembly) {
      compileHost(source, "-S", outputFor(source, ".s"));
    } else {
      compileHost(source, "-c", outputFor(source, ".o"));
    }
  }

  bool hasFlag(const char *flag) const { return std::ranges::count(job_.dependencyFlags, flag) != 0; }

  /// The last -MF, or else `otherwise`.
  std::string ruleFileOr(const std::string &otherwise) const {
    const Arguments &flags = job_.dependencyFlags;
    const auto last = std::find(flags.rbegin(), flags.rend(), "-MF");
    return last == flags.rend() ? otherwise : *last.base();
  }

  /// Runs a host step of a CUDA source that writes a Makefile's rule, and adds the device's headers to that.
  /// `deviceRule` is the file that has them, and `ruleFile` is "-" for standard output.
  void executeWithRule(Arguments command, const Arguments &step, const std::string &deviceRule,
                       const std::string &ruleFile) {
    const std::string hostRule = temporaries_.newFile("host.d");
    command += job_.dependencyFlags;
    execute(command += {"-MF", hostRule}, step);

    const std::string rule = mergeRules(readFile(hostRule), readFile(deviceRule), hasFlag("-MP"));
    if (ruleFile == "-")
      fmt::print("{}", rule);
    else
      writeFile(ruleFile, rule);
  }

  void listDependencies(const Input &source) {
    const std::string deviceRule = temporaries_.newFile("device.d");
    execute(device(source), {hasFlag("-M") ? "-M" : "-MM", "-MF", deviceRule, source.text});
    executeWithRule(host(source), {source.text}, deviceRule,
                    ruleFileOr(job_.output.empty() ? "-" : job_.output));
  }

  void preprocess(const Input &source) {
    if (source.language == Language::Cuda && !job_.dryRun && (hasFlag("-M") || hasFlag("-MM")))
      return listDependencies(source);
    Arguments command = isOpenCl(source) ? device(source) : host(source);
    execute(command += job_.dependencyFlags,
            {"-E", source.text, "-o", job_.output.empty() ? "-" : job_.output});
  }

  void compileFatBinary(const Input &source, const std::string &output, const Arguments &flags = {}) {
    std::string ptx = temporaries_.newFile("device.ptx");
    Arguments command = device(source);
    execute(command += flags, {"-S", source.text, "-o", ptx});
    if (job_.dryRun) return;
    writeFile(output, abi::makeFatBinary(readFile(ptx).append(job_.relocatable ? abi::relocatableMark : "")));
  }

  void compileHost(const Input &source, const std::string &action, const std::string &output) {
    Arguments command = host(source);
    const Arguments step{action, source.text, "-o", output};
    if (source.language != Language::Cuda) return execute(command += job_.dependencyFlags, step);

    const bool writesRule = !job_.dryRun && (hasFlag("-MD") || hasFlag("-MMD"));
    const std::string fatBinary = temporaries_.newFile("device.fatbin"),
                      deviceRule = temporaries_.newFile("device.d");
    compileFatBinary(source, fatBinary,
                     writesRule ? Arguments{hasFlag("-MD") ? "-MD" : "-MMD", "-MF", deviceRule}
                                : Arguments{});

    command += {"-Xclang", "-fcuda-include-gpubinary", "-Xclang", fatBinary};
    if (writesRule)
      executeWithRule(command, step, deviceRule, ruleFileOr(fs::path(output).replace_extension(".d")));
    else
      execute(command += job_.dependencyFlags, step);
  }

  /// The inputs in their order, with an object in the place of each source.
  Arguments compileAll() {
    Arguments objects;
    for (const Input &input : job_.inputs) {
      objects.push_back(isSource(input) ? temporaries_.newFile(fs::path(input.text).stem().string() + ".o")
                                        : input.text);
      if (isSource(input)) compileHost(input, "-c", objects.back());
    }
    return objects;
  }

  void link() { execute(linkCommand(job_, compileAll()), {"-o", outputOr("a.out")}); }

  void archive() {
    Arguments members = compileAll();
    std::erase_if(members, [](const std::string &member) { return member.starts_with('-'); });
    std::string output = outputOr("a.a");
    if (!job_.dryRun && fs::is_regular_file(output)) fs::remove(output);
    // L adds the members of an archive, and not the archive itself.
    execute({findLlvmTool("llvm-ar"), "qcsL", output}, members);
  }

  /// The loader links device code, so a device link has nothing to add to a program.
  void writeEmptyObject() {
    execute({findLlvmTool("clang")}, {"-x", "c", "-c", "/dev/null", "-o", outputOr("a_dlink.o")});
  }

  void execute(Arguments command, const Arguments &step) const {
    command += step;
    if (job_.verbose) fmt::print(stderr, "{}\n", quoteCommand(command));
    if (job_.dryRun || runProcess(command)) return;
    if (!clangAcceptsOptions()) throw UsageError("an option is neither nvcc's nor Clang's (see --help)");
    throw ToolFailed();
  }

  /// Clang exits with 1 for a bad option and for a bad program alike. With -### it looks at the options alone.
  bool clangAcceptsOptions() const {
    Arguments probe{findLlvmTool("clang"), "-###", "-Qunused-arguments", "-w", "-c", "-x", "c", "/dev/null"};
    probe += job_.clangFlags;
    return runProcess(probe += job_.hostFlags, Output::Discarded);
  }

  const Job &job_;
  TemporaryFolder temporaries_;
};

} // namespace

void runJob(const Job &job) { Driver(job).run(); }

} // namespace parapet::tools::cc
