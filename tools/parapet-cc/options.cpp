#include "tools/parapet-cc/options.h"

#include "sim/core/edit_distance.h"
#include "tools/parapet-cc/errors.h"
#include "tools/parapet-cc/option_lists.h"

#include <fmt/core.h>

#include <algorithm>

namespace parapet::tools::cc {
namespace {

using Action = Option::Action;
using Options = std::vector<Option>;
using Text = const std::string &;
using enum Option::Value;

bool truthOf(Text name, Text value) {
  if (!isOneOf(value, {"true", "false"}))
    throw UsageError(fmt::format("{} takes true or false, not '{}'", name, value));
  return value == "true";
}

void ignore(Request &, Text, Text) {}

Action refuse(std::string_view reason) {
  return [=](Request &, Text name, Text) {
    throw UsageError(fmt::format("{} is not supported: {}", name, reason));
  };
}

/// Refuses every value but one, which changes nothing.
Action allowOnly(std::string_view allowed, std::string_view reason) {
  return [=](Request &, Text name, Text value) {
    if (value != allowed) throw UsageError(fmt::format("{} {} is not supported: {}", name, value, reason));
  };
}

Action make(Goal goal) {
  return [=](Request &request, Text, Text) { request.job.goal = std::max(request.job.goal, goal); };
}

template <class Field> Field &fieldOf(Request &request, Field Job::*field) { return request.job.*field; }
template <class Field> Field &fieldOf(Request &request, Field Request::*field) { return request.*field; }

Action set(auto field, bool setting = true) {
  return [=](Request &request, Text, Text) { fieldOf(request, field) = setting; };
}

Action setTruth(auto field) {
  return [=](Request &request, Text name, Text value) { fieldOf(request, field) = truthOf(name, value); };
}

Action setText(auto field) {
  return [=](Request &request, Text, Text value) { fieldOf(request, field) = value; };
}

/// Adds one of Clang's flags, which ends in the option's value.
Action add(Arguments Job::*flags, Text flag) {
  return [=](Request &request, Text, Text value) { (request.job.*flags).push_back(flag + value); };
}

Action addToolOptions(auto field) {
  return [=](Request &request, Text, Text value) { fieldOf(request, field) += splitToolOptions(value); };
}

Action both(const Action &first, const Action &second) {
  return [=](Request &request, Text name, Text value) {
    first(request, name, value);
    second(request, name, value);
  };
}

Action choose(void (ArchitectureChoice::*function)(Text)) {
  return [=](Request &request, Text, Text value) { (request.architectures.*function)(value); };
}

Options phaseOptions() {
  const Action onlyPtx = refuse("device code is compiled to PTX only (see -ptx and -fatbin)");
  const Action useParapetRun = refuse("use `parapet run -- PROGRAM`");
  return {
      {"link", "", None, make(Goal::Program)},
      {"relocatable-link", "r", None, both(make(Goal::PartialLink), set(&Job::relocatable))},
      {"lib", "", None, make(Goal::Archive)},
      {"device-link", "dlink", None, make(Goal::DeviceLink)},
      {"compile", "c", None, make(Goal::Object)},
      {"device-c", "dc", None, both(make(Goal::Object), set(&Job::relocatable))},
      {"device-w", "dw", None, both(make(Goal::Object), set(&Job::relocatable, false))},
      {"ptx", "", None, make(Goal::Ptx)},
      {"fatbin", "", None, make(Goal::FatBinary)},
      {"preprocess", "E", None, make(Goal::Preprocessed)},
      {"list-gpu-arch", "arch-ls", None, both(make(Goal::ArchitectureList), set(&Job::listsVirtual))},
      {"list-gpu-code", "code-ls", None, both(make(Goal::ArchitectureList), set(&Job::listsReal))},
      {"help", "h", None, make(Goal::Help)},
      {"version", "V", None, make(Goal::Version)},
      {"cuda", "", None, onlyPtx},
      {"cubin", "", None, onlyPtx},
      {"optix-ir", "", None, onlyPtx},
      {"ltoir", "", None, onlyPtx},
      {"run", "", None, useParapetRun},
      {"run-args", "", Separate, useParapetRun},
      {"clean-targets", "clean", None, refuse("parapet-cc removes no files")},
  };
}

Action addDependencyPair(Text flag) {
  return [=](Request &request, Text, Text value) { request.job.dependencyFlags += {flag, value}; };
}

Options dependencyOptions() {
  const auto flag = [](Text name) { return add(&Job::dependencyFlags, name); };
  return {
      {"generate-dependencies", "M", None, both(flag("-M"), make(Goal::Dependencies))},
      {"generate-nonsystem-dependencies", "MM", None, both(flag("-MM"), make(Goal::Dependencies))},
      {"generate-dependencies-with-compile", "MD", None, flag("-MD")},
      {"generate-nonsystem-dependencies-with-compile", "MMD", None, flag("-MMD")},
      {"generate-dependency-targets", "MP", None, flag("-MP")},
      {"dependency-output", "MF", Joined, addDependencyPair("-MF")},
      {"dependency-target-name", "MT", Joined, addDependencyPair("-MT")},
      {"MQ", "MQ", Joined, addDependencyPair("-MQ")},
  };
}

Action addPaths(Text flag) {
  return [=](Request &request, Text, Text value) {
    for (Text path : splitPaths(value)) request.job.commonFlags += {flag, path};
  };
}

Action addMacros(Text flag) {
  return [=](Request &request, Text, Text value) {
    for (Text macro : request.splitsMacros ? splitMacros(value) : Arguments{value})
      request.job.commonFlags.push_back(flag + macro);
  };
}

void setLanguage(Request &request, Text, Text name) {
  if (name == "cu" || name == "cuda")
    request.language = Language::Cuda;
  else if (name == "cl")
    request.language = Language::OpenCl;
  else if (name == "c")
    request.language = Language::C;
  else if (name == "c++")
    request.language = Language::Cxx;
  else if (name == "none")
    request.language.reset();
  else
    throw UsageError(fmt::format("-x takes cu, cl, c or c++, not '{}'", name));
}

void setStandard(Request &request, Text, Text value) {
  const bool isCxx = value.find("++") != std::string::npos;
  (isCxx ? request.job.cxxStandard : request.job.cStandard) = value;
}

void setDefaultStream(Request &request, Text, Text value) {
  if (!isOneOf(value, {"legacy", "null", "per-thread"}))
    throw UsageError(fmt::format("--default-stream takes legacy or per-thread, not '{}'", value));
  const std::string definition = fmt::format("-D{}=1", perThreadStreamMacro);
  std::erase(request.job.commonFlags, definition);
  if (value == "per-thread") request.job.commonFlags.push_back(definition);
}

Options sourceOptions() {
  const auto flag = [](Text name) { return add(&Job::commonFlags, name); };
  const auto macro = [](Text name) { return add(&Job::cudaMacros, "-D" + name); };
  return {
      {"pre-include", "include", Separate, addPaths("-include")},
      {"include-path", "I", Joined, addPaths("-I")},
      {"system-include", "isystem", Joined, addPaths("-isystem")},
      {"define-macro", "D", Joined, addMacros("-D")},
      {"undefine-macro", "U", Joined, addMacros("-U")},
      {"x", "x", Joined, setLanguage},
      {"std", "", Separate, setStandard},
      {"default-stream", "", Separate, setDefaultStream},
      {"no-exceptions", "noeh", None, flag("-fno-exceptions")},
      {"ftemplate-depth", "", Separate, flag("-ftemplate-depth=")},
      // Clang always accepts what these allow.
      {"extended-lambda", "", None, macro("__CUDACC_EXTENDED_LAMBDA__")},
      {"expt-extended-lambda", "", None, macro("__CUDACC_EXTENDED_LAMBDA__")},
      {"expt-relaxed-constexpr", "", None, macro("__CUDACC_RELAXED_CONSTEXPR__")},
      {"extensible-whole-program", "ewp", None, macro("__CUDACC_EWP__")},
  };
}

void makeWarningsErrors(Request &request, Text name, Text kinds) {
  for (Text kind : splitList(kinds)) {
    if (kind == "all-warnings")
      request.job.commonFlags.emplace_back("-Werror");
    else if (kind == "reorder")
      request.job.commonFlags.emplace_back("-Werror=reorder-ctor");
    else if (kind == "deprecated-declarations")
      request.job.commonFlags.emplace_back("-Werror=deprecated-declarations");
    else if (!isNvccWarning(kind))
      throw UsageError(fmt::format("{} has no kind of warning '{}'", name, kind));
  }
}

void setBriefDiagnostics(Request &request, Text name, Text value) {
  request.job.commonFlags.emplace_back(truthOf(name, value) ? "-fno-caret-diagnostics"
                                                            : "-fcaret-diagnostics");
}

Options diagnosticOptions() {
  const auto flag = [](Text name) { return add(&Job::commonFlags, name); };
  return {
      {"disable-warnings", "w", None, flag("-w")},
      {"Werror", "", Separate, makeWarningsErrors},
      {"Wreorder", "", None, flag("-Wreorder-ctor")},
      {"Wno-deprecated-declarations", "", None, flag("-Wno-deprecated-declarations")},
      {"ftemplate-backtrace-limit", "", Separate, flag("-ftemplate-backtrace-limit=")},
      {"brief-diagnostics", "brief-diag", Separate, setBriefDiagnostics},
  };
}

void setMostRegisters(Request &request, Text name, Text value) {
  request.job.ptxas.mostRegisters = numberFor(name, value);
}

void setFastCompile(Request &request, Text name, Text level) {
  if (!isOneOf(level, {"0", "min", "mid", "max"}))
    throw UsageError(fmt::format("{} takes 0, min, mid or max, not '{}'", name, level));
  request.compilesFastest = level == "max";
}

Options deviceOptions() {
  return {
      {"gpu-architecture", "arch", Separate, choose(&ArchitectureChoice::setArchitecture)},
      {"gpu-code", "code", Separate, choose(&ArchitectureChoice::addCode)},
      {"generate-code", "gencode", Separate, choose(&ArchitectureChoice::addGeneratedCode)},
      {"relocatable-device-code", "rdc", Separate, setTruth(&Job::relocatable)},
      {"dlink-time-opt", "dlto", None, set(&Job::relocatable)},
      {"lto", "", None, set(&Job::relocatable)},
      {"device-debug", "G", None, set(&Request::debugsDevice)},
      {"dopt", "", Separate,
       both(allowOnly("on", "it takes only 'on'"), set(&Request::optimizesDebuggedDevice))},
      {"Ofast-compile", "Ofc", Separate, setFastCompile},
      {"use_fast_math", "", None, set(&Job::approximateFunctions)},
      {"ftz", "", Separate, setTruth(&Request::flushDenormals)},
      {"prec-div", "", Separate, setTruth(&Request::preciseDivision)},
      {"prec-sqrt", "", Separate, setTruth(&Request::preciseSquareRoot)},
      {"fmad", "", Separate, setTruth(&Request::fuseMultiplyAdd)},
      {"maxrregcount", "", Separate, setMostRegisters},
      {"restrict", "", None, set(&Job::restrictParameters)},
      {"static-global-template-stub", "", Separate, setTruth(&Job::localTemplateStubs)},
      {"device-entity-has-hidden-visibility", "", Separate, setTruth(&Job::protectedStubs)},
      {"ptxas-options", "Xptxas", Separate, addToolOptions(&Request::ptxasOptions)},
      {"entries", "e", Separate, refuse("every kernel is compiled")},
      {"sanitize", "", Separate, refuse("use `parapet run --protect gpushield`")},
      {"device-stack-protector", "", Separate,
       allowOnly("false", "`--protect gpushield` checks stack arrays")},
      {"compile-as-tools-patch", "astoolspatch", None, refuse("it is for NVIDIA's own tools")},
      {"fdevice-time-trace", "", Separate, refuse("use Clang's -ftime-trace")},
  };
}

/// nvcc preprocesses device code with the host compiler, so what bears on the source applies to both sides.
void addHostCompilerOptions(Request &request, Text, Text value) {
  // The commas of -Wl,... are its own.
  const bool hasLinkerOption = value.find("-Wl,") != std::string::npos;
  const Arguments options = hasLinkerOption ? splitWords(value) : splitToolOptions(value);

  for (size_t i = 0; i < options.size(); ++i) {
    Text option = options[i];
    const bool takesNext = isOneOf(option, {"-D", "-U", "-I", "-isystem", "-include", "-MF", "-MT"});
    const Arguments words =
        takesNext && i + 1 < options.size() ? Arguments{option, options[++i]} : Arguments{option};
    if (startsWithOneOf(option, {"-D", "-U"}) && option.size() + words.size() > 3)
      request.job.commonFlags.push_back(words.size() == 1 ? option : option + words.back());
    else if (startsWithOneOf(option, {"-D", "-U", "-I", "-isystem", "-include", "-std=", "-W", "-l", "-M"}) ||
             isOneOf(option, {"-w", "-fopenmp", "-pthread", "-fsigned-char", "-funsigned-char"}))
      request.readNext += words;
    else
      request.job.hostFlags += words;
  }
}

void setOptimization(Request &request, Text name, Text level) {
  request.job.optimization = fmt::format("-O{}", std::min(numberFor(name, level), 3U));
}

Options hostOptions() {
  const std::string_view only64 = "Parapet runs 64-bit programs only";
  const std::string_view ownToolkit = "name a whole toolkit with --cuda-path";
  return {
      {"compiler-options", "Xcompiler", Separate, addHostCompilerOptions},
      {"optimize", "O", JoinedNumber, setOptimization},
      {"debug", "g", None, add(&Job::hostFlags, "-g")},
      {"profile", "pg", None, add(&Job::hostFlags, "-pg")},
      {"machine", "m", Separate, allowOnly("64", only64)},
      {"m32", "", None, refuse(only64)},
      {"qpp-config", "", Separate, refuse("the host compiler is always Clang")},
      {"target-directory", "target-dir", Separate, refuse(ownToolkit)},
      {"libdevice-directory", "ldir", Separate, refuse(ownToolkit)},
  };
}

void addLinkerInput(Request &request, Text text) {
  request.job.inputs.push_back({text, Language::LinkerInput});
}

void addLibraries(Request &request, Text, Text value) {
  for (Text library : splitWords(value, ",")) {
    if (library == "gomp")
      addLinkerInput(request, "-fopenmp"); // Clang's OpenMP code calls LLVM's runtime, not GCC's.
    else if (!isNvidiaRuntime(library))
      addLinkerInput(request, "-l" + library);
  }
}

void addLibraryFolders(Request &request, Text, Text value) {
  for (Text folder : splitPaths(value)) addLinkerInput(request, "-L" + folder);
}

void addLinkerOptions(Request &request, Text, Text value) {
  for (Text option : splitWords(value, ",")) addLinkerInput(request, "-Wl," + option);
}

void makeSharedLibrary(Request &request, Text, Text) {
  request.job.hostFlags.emplace_back("-fPIC");
  addLinkerInput(request, "-shared");
}

Options linkOptions() {
  const std::string_view noScript = "Parapet's objects need no linker script";
  return {
      {"library", "l", Joined, addLibraries},
      {"library-path", "L", Joined, addLibraryFolders},
      {"linker-options", "Xlinker", Separate, addLinkerOptions},
      {"shared", "", None, makeSharedLibrary},
      {"archiver-binary", "arbin", Separate, setText(&Job::archiver)},
      {"archive-options", "Xarchive", Separate, addToolOptions(&Job::archiverFlags)},
      {"host-linker-script", "hls", Separate, allowOnly("use-lcs", noScript)},
      {"augment-host-linker-script", "aug-hls", None, refuse(noScript)},
  };
}

void insertOptionsFiles(Request &request, Text, Text value) {
  for (Text path : splitPaths(value)) request.readNext += readOptionsFile(request, path, Quotes::Double);
}

Options driverOptions() {
  return {
      {"output-file", "o", Joined, setText(&Job::output)},
      {"output-directory", "odir", Separate, setText(&Job::outputFolder)},
      {"options-file", "optf", Separate, insertOptionsFiles},
      {"verbose", "v", None, set(&Job::verbose)},
      {"dryrun", "###", None, both(set(&Job::verbose), set(&Job::dryRun))},
      {"time", "", Separate, setText(&Job::timeFile)},
      {"keep", "", None, set(&Job::keepsPtx)},
      {"save-temps", "", None, set(&Job::keepsPtx)},
      {"keep-dir", "", Separate, setText(&Job::keepFolder)},
  };
}

/// None of these can change what a program computes.
Options ignoredOptions() {
  return {
      // For tools that parapet-cc does not run.
      {"compiler-bindir", "ccbin", Separate, ignore},
      {"allow-unsupported-compiler", "", None, ignore},
      {"cudart", "", Separate, ignore},
      {"cudadevrt", "", Separate, ignore},
      {"nvlink-options", "Xnvlink", Separate, ignore},
      {"no-device-link", "nodlink", None, ignore},
      {"relocatable-ptx", "reloc-ptx", None, ignore},
      {"no-compress", "", None, ignore},
      {"compress-mode", "", Separate, ignore},
      {"dont-use-profile", "noprof", None, ignore},
      {"Xfatbin", "", Separate, ignore},
      {"Xcudafe", "", Separate, ignore},
      {"Xcicc", "", Separate, ignore},
      // For NVIDIA's optimiser, and for how the compiler does its work.
      {"gen-opt-lto", "", None, ignore},
      {"extra-device-vectorization", "", None, ignore},
      {"jump-table-density", "jtd", Separate, ignore},
      {"threads", "t", JoinedNumber, ignore},
      {"split-compile", "", Separate, ignore},
      {"split-compile-extended", "", Separate, ignore},
      {"jobserver", "", None, ignore},
      {"objdir-as-tempdir", "objtemp", None, ignore},
      {"fdevice-syntax-only", "", None, ignore},
      // What parapet-cc always does.
      {"generate-line-info", "lineinfo", None, ignore},
      {"keep-device-functions", "", None, ignore},
      {"m64", "", None, ignore},
      {"frandom-seed", "", Separate, ignore},
      {"forward-unknown-to-host-compiler", "", None, ignore},
      {"forward-unknown-to-host-linker", "", None, ignore},
      {"forward-unknown-opts", "", None, ignore},
      // nvcc's own messages and checks.
      {"optimization-info", "opt-info", Separate, ignore},
      {"resource-usage", "res-usage", None, ignore},
      {"source-in-ptx", "src-in-ptx", None, ignore},
      {"no-host-device-initializer-list", "nohdinitlist", None, ignore},
      {"no-host-device-move-forward", "nohdmoveforward", None, ignore},
      {"Wdefault-stream-launch", "", None, ignore},
      {"Wmissing-launch-bounds", "", None, ignore},
      {"Wext-lambda-captures-this", "", None, ignore},
      {"Wno-deprecated-gpu-targets", "", None, ignore},
      {"display-error-number", "err-no", None, ignore},
      {"no-display-error-number", "no-err-no", None, ignore},
      {"diag-error", "", Separate, ignore},
      {"diag-suppress", "", Separate, ignore},
      {"diag-warn", "", Separate, ignore},
      // For Windows, and for 32-bit hosts.
      {"use-local-env", "", None, ignore},
      {"force-cl-env-setup", "", None, ignore},
      {"input-drive-prefix", "idp", Separate, ignore},
      {"dependency-drive-prefix", "ddp", Separate, ignore},
      {"drive-prefix", "dp", Separate, ignore},
      {"no-align-double", "", None, ignore},
  };
}

void enablePass(Job &job, std::string name) {
  for (char &letter : name) letter = char(std::tolower(static_cast<unsigned char>(letter)));
  Names known = {"bounds", "bounds-soft", "secrets", "secrets-soft", "cpu-trace", "softvn", "none"};
  if (!isOneOf(name, known)) {
    auto nearest =
        std::ranges::min(known, {}, [&](std::string_view valid) { return sim::editDistance(name, valid); });
    throw UsageError(fmt::format("-fparapet has no pass '{}'; did you mean '{}'?", name, nearest));
  }

  if (name == "none") {
    job.passes.clear();
    job.boundsByDefault = false;
    return;
  }
  if (name == "softvn") job.passes.insert("cpu-trace");
  job.passes.insert(name);
  if (name == "bounds-soft" || name == "secrets" || name == "secrets-soft") job.passes.insert("bounds");
}

void enablePasses(Request &request, Text, Text value) {
  const Arguments names = splitWords(value, ",");
  if (names.empty()) throw UsageError("-fparapet needs a value");
  for (Text name : names) enablePass(request.job, name);
}

/// Parapet's own, and those of Clang that bear on the steps of a job.
Options otherOptions() {
  return {
      {"fparapet", "", Separate, enablePasses},
      {"cuda-path", "", Separate, setText(&Job::cudaRoot)},
      {"S", "", None, make(Goal::Assembly)},
      {"emit-llvm", "", None, set(&Job::emitsLlvm)},
      {"fsyntax-only", "", None, make(Goal::SyntaxCheck)},
      {"cuda-device-only", "", None, make(Goal::Ptx)},
      {"offload-device-only", "", None, make(Goal::Ptx)},
      {"cuda-gpu-arch", "", Separate, choose(&ArchitectureChoice::addArchitecture)},
      {"offload-arch", "", Separate, choose(&ArchitectureChoice::addArchitecture)},
      {"fgpu-rdc", "", None, set(&Job::relocatable)},
      {"fcuda-rdc", "", None, set(&Job::relocatable)},
      {"Xcuda-ptxas", "", Separate, addToolOptions(&Request::ptxasOptions)},
      {"cl-opt-disable", "", None, set(&Job::unoptimizedDevice)},
  };
}

} // namespace

std::span<const Option> allOptions() {
  static const Options all = [] {
    Options options;
    for (const Options &group :
         {phaseOptions(), dependencyOptions(), sourceOptions(), diagnosticOptions(), deviceOptions(),
          hostOptions(), linkOptions(), driverOptions(), ignoredOptions(), otherOptions()})
      options.insert(options.end(), group.begin(), group.end());
    return options;
  }();
  return all;
}

bool isNvccWarning(std::string_view kind) {
  return isOneOf(kind, {"all-warnings", "cross-execution-space-call", "reorder", "default-stream-launch",
                        "missing-launch-bounds", "ext-lambda-captures-this", "deprecated-declarations"});
}

bool isNvidiaRuntime(std::string_view library) {
  return isOneOf(library, {"cudart", "cudart_static", "cudadevrt", "cuda"});
}

Arguments readOptionsFile(Request &request, const std::string &path, Quotes quotes) {
  if (++request.optionsFiles > 100)
    throw UsageError(fmt::format("the options file '{}' includes itself", path));
  constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";
  const std::string text = readFile(path);
  return splitWords(text.substr(text.starts_with(byteOrderMark) ? byteOrderMark.size() : 0), "", quotes);
}

} // namespace parapet::tools::cc
