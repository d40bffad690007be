// A function for each group of options.td, in the same order.
#include "tools/parapet-cc/options.h"

#include "sim/core/edit_distance.h"
#include "tools/parapet-cc/errors.h"
#include "tools/parapet-cc/option_lists.h"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>

namespace parapet::tools::cc {
namespace {

bool truthOf(const ParsedOption &option) {
  if (!isOneOf(option.value, {"true", "false"}))
    throw UsageError(fmt::format("{} takes true or false, not '{}'", option.name, option.value));
  return option.value == "true";
}

/// Refuses every value but one.
void requireValue(const ParsedOption &option, std::string_view allowed, std::string_view reason) {
  if (option.value != allowed)
    throw UsageError(fmt::format("{} {} is not supported: {}", option.name, option.value, reason));
}

void askFor(Job &job, Goal goal) { job.goal = std::max(job.goal, goal); }

void applyPhaseOption(Job &job, const ParsedOption &option) {
  switch (option.id) {
  case OPT_link: askFor(job, Goal::Program); break;
  case OPT_lib: askFor(job, Goal::Archive); break;
  case OPT_device_link: askFor(job, Goal::DeviceLink); break;
  case OPT_compile: askFor(job, Goal::Object); break;
  case OPT_S: askFor(job, Goal::Assembly); break;
  case OPT_ptx:
  case OPT_cuda_device_only: askFor(job, Goal::Ptx); break;
  case OPT_fatbin: askFor(job, Goal::FatBinary); break;
  case OPT_preprocess: askFor(job, Goal::Preprocessed); break;
  case OPT_fsyntax_only: askFor(job, Goal::SyntaxCheck); break;
  case OPT_help: askFor(job, Goal::Help); break;
  case OPT_version: askFor(job, Goal::Version); break;
  case OPT_emit_llvm: job.emitsLlvm = true; break;

  case OPT_relocatable_link:
    askFor(job, Goal::PartialLink);
    job.relocatable = true;
    break;
  case OPT_device_c:
  case OPT_device_w:
    askFor(job, Goal::Object);
    job.relocatable = option.id == OPT_device_c;
    break;
  case OPT_list_gpu_arch:
    askFor(job, Goal::ArchitectureList);
    job.listsVirtual = true;
    break;
  case OPT_list_gpu_code:
    askFor(job, Goal::ArchitectureList);
    job.listsReal = true;
    break;
  default: assert(false && "an option of the group Phase has no case");
  }
}

void applyDependencyOption(Job &job, const ParsedOption &option) {
  Arguments &flags = job.dependencyFlags;
  switch (option.id) {
  case OPT_M:
    flags.emplace_back("-M");
    askFor(job, Goal::Dependencies);
    break;
  case OPT_MM:
    flags.emplace_back("-MM");
    askFor(job, Goal::Dependencies);
    break;

  case OPT_MD: flags.emplace_back("-MD"); break;
  case OPT_MMD: flags.emplace_back("-MMD"); break;
  case OPT_MP: flags.emplace_back("-MP"); break;
  case OPT_MF: flags += {"-MF", option.value}; break;
  case OPT_MT: flags += {"-MT", option.value}; break;
  case OPT_MQ: flags += {"-MQ", option.value}; break;
  default: assert(false && "an option of the group Dependency has no case");
  }
}

void addPaths(Job &job, const std::string &flag, const std::string &paths) {
  for (const std::string &path : splitPaths(paths)) job.commonFlags += {flag, path};
}

void addMacros(Request &request, const std::string &flag, const std::string &value) {
  const Arguments macros = request.splitsMacros ? splitMacros(value) : Arguments{value};
  for (const std::string &macro : macros) request.job.commonFlags.push_back(flag + macro);
}

/// Nothing for `-x none`, after which each file's extension decides again.
std::optional<Language> languageNamed(const std::string &name) {
  if (name == "cu" || name == "cuda") return Language::Cuda;
  if (name == "cl") return Language::OpenCl;
  if (name == "c") return Language::C;
  if (name == "c++") return Language::Cxx;
  if (name == "none") return std::nullopt;
  throw UsageError(fmt::format("-x takes cu, cl, c or c++, not '{}'", name));
}

void setStandard(Job &job, const std::string &standard) {
  if (standard.find("++") != std::string::npos)
    job.cxxStandard = standard;
  else
    job.cStandard = standard;
}

void setDefaultStream(Job &job, const std::string &stream) {
  if (!isOneOf(stream, {"legacy", "null", "per-thread"}))
    throw UsageError(fmt::format("--default-stream takes legacy or per-thread, not '{}'", stream));

  const std::string definition = fmt::format("-D{}=1", perThreadStreamMacro);
  std::erase(job.commonFlags, definition);
  if (stream == "per-thread") job.commonFlags.push_back(definition);
}

void applySourceOption(Request &request, const ParsedOption &option) {
  Job &job = request.job;
  switch (option.id) {
  case OPT_pre_include: addPaths(job, "-include", option.value); break;
  case OPT_include_path: addPaths(job, "-I", option.value); break;
  case OPT_system_include: addPaths(job, "-isystem", option.value); break;
  case OPT_define_macro: addMacros(request, "-D", option.value); break;
  case OPT_undefine_macro: addMacros(request, "-U", option.value); break;
  case OPT_x: request.language = languageNamed(option.value); break;
  case OPT_std: setStandard(job, option.value); break;
  case OPT_default_stream: setDefaultStream(job, option.value); break;
  case OPT_no_exceptions: job.commonFlags.emplace_back("-fno-exceptions"); break;
  case OPT_ftemplate_depth: job.commonFlags.push_back("-ftemplate-depth=" + option.value); break;

  // Clang always accepts what these allow, so only their macros are left to define.
  case OPT_extended_lambda: job.cudaMacros.emplace_back("-D__CUDACC_EXTENDED_LAMBDA__"); break;
  case OPT_relaxed_constexpr: job.cudaMacros.emplace_back("-D__CUDACC_RELAXED_CONSTEXPR__"); break;
  case OPT_extensible_whole_program: job.cudaMacros.emplace_back("-D__CUDACC_EWP__"); break;
  default: assert(false && "an option of the group Source has no case");
  }
}

bool isNvccWarning(std::string_view kind) {
  return isOneOf(kind, {"all-warnings", "cross-execution-space-call", "reorder", "default-stream-launch",
                        "missing-launch-bounds", "ext-lambda-captures-this", "deprecated-declarations"});
}

void makeWarningsErrors(Job &job, const ParsedOption &option) {
  const bool isClangs = option.name == "-Werror" && !startsWithNvccWarning(option.value);
  if (isClangs) {
    job.clangFlags += option.words;
    return;
  }

  for (const std::string &kind : splitList(option.value)) {
    if (kind == "all-warnings")
      job.commonFlags.emplace_back("-Werror");
    else if (kind == "reorder")
      job.commonFlags.emplace_back("-Werror=reorder-ctor");
    else if (kind == "deprecated-declarations")
      job.commonFlags.emplace_back("-Werror=deprecated-declarations");
    else if (!isNvccWarning(kind))
      throw UsageError(fmt::format("{} has no kind of warning '{}'", option.name, kind));
  }
}

void applyDiagnosticOption(Job &job, const ParsedOption &option) {
  Arguments &flags = job.commonFlags;
  switch (option.id) {
  case OPT_disable_warnings: flags.emplace_back("-w"); break;
  case OPT_Werror: makeWarningsErrors(job, option); break;
  case OPT_Wreorder: flags.emplace_back("-Wreorder-ctor"); break;
  case OPT_Wno_deprecated_declarations: flags.emplace_back("-Wno-deprecated-declarations"); break;
  case OPT_ftemplate_backtrace_limit: flags.push_back("-ftemplate-backtrace-limit=" + option.value); break;
  case OPT_brief_diagnostics:
    flags.emplace_back(truthOf(option) ? "-fno-caret-diagnostics" : "-fcaret-diagnostics");
    break;
  default: assert(false && "an option of the group Diagnostic has no case");
  }
}

void setFastCompile(Request &request, const ParsedOption &option) {
  if (!isOneOf(option.value, {"0", "min", "mid", "max"}))
    throw UsageError(fmt::format("{} takes 0, min, mid or max, not '{}'", option.name, option.value));
  request.compilesFastest = option.value == "max";
}

void applyDeviceOption(Request &request, const ParsedOption &option) {
  Job &job = request.job;
  switch (option.id) {
  case OPT_gpu_architecture: request.architectures.setArchitecture(option.value); break;
  case OPT_offload_arch: request.architectures.addArchitecture(option.value); break;
  case OPT_gpu_code: request.architectures.addCode(option.value); break;
  case OPT_generate_code: request.architectures.addGeneratedCode(option.value); break;

  case OPT_relocatable_device_code: job.relocatable = truthOf(option); break;
  case OPT_dlink_time_opt:
  case OPT_lto:
  case OPT_fgpu_rdc: job.relocatable = true; break;

  case OPT_device_debug: request.debugsDevice = true; break;
  case OPT_cl_opt_disable: job.unoptimizedDevice = true; break;
  case OPT_Ofast_compile: setFastCompile(request, option); break;
  case OPT_dopt:
    requireValue(option, "on", "it takes only 'on'");
    request.optimizesDebuggedDevice = true;
    break;

  case OPT_use_fast_math: job.approximateFunctions = true; break;
  case OPT_ftz: request.flushDenormals = truthOf(option); break;
  case OPT_prec_div: request.preciseDivision = truthOf(option); break;
  case OPT_prec_sqrt: request.preciseSquareRoot = truthOf(option); break;
  case OPT_fmad: request.fuseMultiplyAdd = truthOf(option); break;

  case OPT_maxrregcount: job.ptxas.mostRegisters = numberFor(option.name, option.value); break;
  case OPT_ptxas_options: request.ptxasOptions += splitToolOptions(option.value); break;
  case OPT_restrict: job.restrictParameters = true; break;
  case OPT_static_global_template_stub: job.localTemplateStubs = truthOf(option); break;
  case OPT_hidden_visibility: job.protectedStubs = truthOf(option); break;
  case OPT_device_stack_protector:
    requireValue(option, "false", "`--protect gpushield` checks stack arrays");
    break;
  default: assert(false && "an option of the group Device has no case");
  }
}

/// nvcc preprocesses device code with the host compiler, so what bears on the source applies to both sides.
bool appliesToBothSides(const std::string &hostOption) {
  return startsWithOneOf(hostOption, {"-D", "-U", "-I", "-isystem", "-include", "-std=", "-W", "-l", "-M"}) ||
         isOneOf(hostOption, {"-w", "-fopenmp", "-pthread", "-fsigned-char", "-funsigned-char"});
}

void addHostCompilerOptions(Request &request, const std::string &value) {
  // The commas of -Wl,... are its own.
  const bool hasLinkerOption = value.find("-Wl,") != std::string::npos;
  const Arguments options = hasLinkerOption ? splitWords(value) : splitToolOptions(value);

  for (size_t i = 0; i < options.size(); ++i) {
    const std::string &option = options[i];
    Arguments words{option};
    const bool takesNext = isOneOf(option, {"-D", "-U", "-I", "-isystem", "-include", "-MF", "-MT"});
    if (takesNext && i + 1 < options.size()) {
      ++i;
      words.push_back(options[i]);
    }

    // A macro is not read again as nvcc's -D, which would split it as a list.
    const std::string joined = words.size() == 1 ? option : option + words.back();
    if (startsWithOneOf(option, {"-D", "-U"}) && joined.size() > 2)
      request.job.commonFlags.push_back(joined);
    else if (appliesToBothSides(option))
      request.readNext += words;
    else
      request.job.hostFlags += words;
  }
}

std::string optimizationFlag(const ParsedOption &option) {
  const bool isClangs = option.id == OPT_O && !isNumber(option.value);
  if (isClangs) return "-O" + option.value;
  return fmt::format("-O{}", std::min(numberFor(option.name, option.value), 3U));
}

void applyHostOption(Request &request, const ParsedOption &option) {
  Job &job = request.job;
  switch (option.id) {
  case OPT_compiler_options: addHostCompilerOptions(request, option.value); break;
  case OPT_debug: job.hostFlags.emplace_back("-g"); break;
  case OPT_profile: job.hostFlags.emplace_back("-pg"); break;
  case OPT_machine: requireValue(option, "64", "Parapet runs 64-bit programs only"); break;
  case OPT_optimize:
  case OPT_O: job.optimization = optimizationFlag(option); break;
  default: assert(false && "an option of the group Host has no case");
  }
}

void addLinkerInput(Job &job, const std::string &text) {
  job.inputs.push_back({text, Language::LinkerInput});
}

void addLibraries(Job &job, const std::string &libraries) {
  for (const std::string &library : splitWords(libraries, ",")) {
    if (library == "gomp")
      addLinkerInput(job, "-fopenmp"); // Clang's OpenMP code calls LLVM's runtime, not GCC's.
    else if (!isNvidiaRuntime(library))
      addLinkerInput(job, "-l" + library);
  }
}

void applyLinkOption(Job &job, const ParsedOption &option) {
  switch (option.id) {
  case OPT_library: addLibraries(job, option.value); break;
  case OPT_library_path:
    for (const std::string &folder : splitPaths(option.value)) addLinkerInput(job, "-L" + folder);
    break;
  case OPT_linker_options:
    for (const std::string &word : splitWords(option.value, ",")) addLinkerInput(job, "-Wl," + word);
    break;
  case OPT_Wl: addLinkerInput(job, "-Wl," + option.value); break;
  case OPT_shared:
    job.hostFlags.emplace_back("-fPIC");
    addLinkerInput(job, "-shared");
    break;
  case OPT_host_linker_script:
    requireValue(option, "use-lcs", "Parapet's objects need no linker script");
    break;

  case OPT_archiver_binary: job.archiver = option.value; break;
  case OPT_archive_options: job.archiverFlags += splitToolOptions(option.value); break;
  default: assert(false && "an option of the group Link has no case");
  }
}

std::string readOptionsFile(Request &request, const std::string &path) {
  constexpr int mostOptionsFiles = 100;
  ++request.optionsFiles;
  if (request.optionsFiles > mostOptionsFiles)
    throw UsageError(fmt::format("the options file '{}' includes itself", path));

  constexpr std::string_view byteOrderMark = "\xEF\xBB\xBF";
  std::string text = readFile(path);
  if (text.starts_with(byteOrderMark)) text.erase(0, byteOrderMark.size());
  return text;
}

void enablePass(Job &job, std::string name) {
  for (char &letter : name) letter = char(std::tolower(static_cast<unsigned char>(letter)));
  const Names known = {"bounds", "bounds-soft", "secrets", "secrets-soft", "cpu-trace", "softvn", "none"};
  if (!isOneOf(name, known)) {
    const auto distanceTo = [&](std::string_view valid) { return sim::editDistance(name, valid); };
    throw UsageError(fmt::format("-fparapet has no pass '{}'; did you mean '{}'?", name,
                                 std::ranges::min(known, {}, distanceTo)));
  }

  if (name == "none") {
    job.passes.clear();
    job.boundsByDefault = false;
    return;
  }

  job.passes.insert(name);
  if (name == "softvn") job.passes.insert("cpu-trace");
  if (isOneOf(name, {"bounds-soft", "secrets", "secrets-soft"})) job.passes.insert("bounds");
}

void enablePasses(Job &job, const std::string &list) {
  const Arguments names = splitWords(list, ",");
  if (names.empty()) throw UsageError("-fparapet needs a value");
  for (const std::string &name : names) enablePass(job, name);
}

void applyDriverOption(Request &request, const ParsedOption &option) {
  Job &job = request.job;
  switch (option.id) {
  case OPT_output_file: job.output = option.value; break;
  case OPT_output_directory: job.outputFolder = option.value; break;
  case OPT_options_file:
    for (const std::string &path : splitPaths(option.value))
      request.readNext += splitWords(readOptionsFile(request, path), "", Quotes::Double);
    break;

  case OPT_verbose: job.verbose = true; break;
  case OPT_dryrun:
    job.verbose = true;
    job.dryRun = true;
    break;
  case OPT_time: job.timeFile = option.value; break;
  case OPT_keep: job.keepsPtx = true; break;
  case OPT_keep_dir: job.keepFolder = option.value; break;

  case OPT_fparapet: enablePasses(job, option.value); break;
  case OPT_cuda_path: job.cudaRoot = option.value; break;
  default: assert(false && "an option of the group Driver has no case");
  }
}

} // namespace

void applyOption(Request &request, const ParsedOption &option) {
  Job &job = request.job;
  switch (option.group) {
  case OPT_Phase: applyPhaseOption(job, option); break;
  case OPT_Dependency: applyDependencyOption(job, option); break;
  case OPT_Source: applySourceOption(request, option); break;
  case OPT_Diagnostic: applyDiagnosticOption(job, option); break;
  case OPT_Device: applyDeviceOption(request, option); break;
  case OPT_Host: applyHostOption(request, option); break;
  case OPT_Link: applyLinkOption(job, option); break;
  case OPT_Driver: applyDriverOption(request, option); break;
  case OPT_ForHostClang: job.hostFlags += option.words; break;
  case OPT_Refused: throw UsageError(fmt::format("{} is not supported: {}", option.name, option.reason));
  case OPT_Ignored: break;
  default:
    assert(option.group == OPT_ForClang || option.id == OPT_UNKNOWN || option.value == "-");
    job.clangFlags += option.words;
  }
}

void insertResponseFile(Request &request, const std::string &path) {
  request.readNext += splitResponseFile(readOptionsFile(request, path));
}

bool startsWithNvccWarning(std::string_view kinds) { return isNvccWarning(kinds.substr(0, kinds.find(','))); }

bool isNvidiaRuntime(std::string_view library) {
  return isOneOf(library, {"cudart", "cudart_static", "cudadevrt", "cuda"});
}

} // namespace parapet::tools::cc
