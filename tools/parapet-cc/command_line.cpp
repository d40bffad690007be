// Reads nvcc's, Clang's and OpenCL's options into one description of the job.
#include "tools/parapet-cc/command_line.h"

#include "tools/parapet-cc/errors.h"
#include "tools/parapet-cc/options.h"

#include <fmt/core.h>

#include <algorithm>
#include <cassert>
#include <deque>
#include <utility>

namespace parapet::tools::cc {
namespace {

Language languageOfFile(const std::filesystem::path &path) {
  const std::string extension = path.extension();
  if (extension == ".cu") return Language::Cuda;
  if (extension == ".cl") return Language::OpenCl;
  if (extension == ".ptx") return Language::Ptx;
  if (extension == ".c" || extension == ".i") return Language::C;
  if (isOneOf(extension, {".cpp", ".cc", ".cxx", ".c++", ".C", ".ii"})) return Language::Cxx;
  if (isOneOf(extension, {".s", ".S"})) return Language::Assembly;
  if (isOneOf(extension, {".cubin", ".fatbin", ".gpu", ".ltoir"}))
    throw UsageError(fmt::format("'{}' is not supported as an input: give its source", path.string()));
  return Language::LinkerInput;
}

bool isObjectOrLibrary(const std::filesystem::path &path) {
  return isOneOf(path.extension().string(), {".o", ".obj", ".a", ".so"}) ||
         path.filename().string().find(".so.") != std::string::npos;
}

bool isNvidiaRuntimeFile(const std::filesystem::path &path) {
  const std::string name = path.filename();
  return name.starts_with("lib") && isNvidiaRuntime(name.substr(3, name.find('.') - 3)) &&
         path.extension() != ".o" && isObjectOrLibrary(path);
}

class Parser {
public:
  Parser(const Arguments &arguments, bool splitsMacros) : pending_(arguments.begin(), arguments.end()) {
    request_.splitsMacros = splitsMacros;
  }

  Job parse() {
    while (!pending_.empty()) {
      readOne();
      const Arguments inserted = std::exchange(request_.readNext, {});
      pending_.insert(pending_.begin(), inserted.begin(), inserted.end());
    }

    applyLanguage();
    applyDeviceSettings();
    return request_.job;
  }

private:
  struct File {
    size_t index;                     ///< Among the job's inputs.
    std::optional<Language> language; ///< From the -x in force where it stands.
  };

  void readOne() {
    joinOptionalValue();
    const ParsedOption option = takeOption(pending_);
    const bool isFile = option.id == OPT_INPUT && option.value != "-";
    if (!isFile)
      applyOption(request_, option);
    else if (option.value.starts_with('@'))
      insertResponseFile(request_, option.value.substr(1));
    else
      addFile(option.value);
  }

  /// nvcc's -O and -Werror take the next word as their value, and Clang's take none. Only that word tells them apart.
  void joinOptionalValue() {
    if (pending_.size() < 2) return;

    const std::string &word = pending_[0];
    const std::string &next = pending_[1];
    if ((word == "-O" && isNumber(next)) || (word == "-Werror" && startsWithNvccWarning(next))) {
      pending_[1] = word + "=" + next;
      pending_.pop_front();
    }
  }

  void addFile(const std::string &path) {
    if (isNvidiaRuntimeFile(path)) return;

    files_.push_back({request_.job.inputs.size(), request_.language});
    request_.job.inputs.push_back({path, languageOfFile(path)});
  }

  /// Clang's -x applies to the files after it, and nvcc's to those before it too.
  void applyLanguage() {
    for (const File &file : files_) {
      Input &input = request_.job.inputs[file.index];
      const std::optional<Language> chosen = file.language ? file.language : request_.language;
      if (chosen && !isObjectOrLibrary(input.text)) input.language = *chosen;
    }
  }

  void applyDeviceSettings() {
    Job &job = request_.job;
    job.architectures = request_.architectures.architectures();
    assert(!job.architectures.empty());

    // nvcc's own -maxrregcount wins over one in -Xptxas.
    const std::optional<unsigned> mostRegisters = job.ptxas.mostRegisters;
    job.ptxas = readPtxasOptions(request_.ptxasOptions);
    if (mostRegisters) job.ptxas.mostRegisters = mostRegisters;

    const bool debugs = request_.debugsDevice && !request_.optimizesDebuggedDevice;
    job.unoptimizedDevice |= debugs;
    if (debugs) job.cudaMacros.emplace_back("-D__CUDACC_DEBUG__");

    // --use_fast_math only changes the defaults.
    const bool fast = job.approximateFunctions;
    job.flushDenormals = request_.flushDenormals.value_or(fast);
    job.preciseDivision = request_.preciseDivision.value_or(!fast);
    job.preciseSquareRoot = request_.preciseSquareRoot.value_or(!fast);
    // Where nvcc does not optimise, it fuses nothing, and neither does ptxas.
    job.fuseMultiplyAdd = request_.fuseMultiplyAdd.value_or(true) && !debugs && !request_.compilesFastest;
  }

  std::deque<std::string> pending_;
  Request request_;
  std::vector<File> files_;
};

Arguments wordsOfVariable(const char *name) {
  const char *value = std::getenv(name);
  return splitWords(value ? value : "", "", Quotes::Double);
}

} // namespace

Job parseCommandLine(const Arguments &arguments) {
  // An OpenCL source gets neither nvcc's variables nor its lists of macros. Only parsing shows whether there is one.
  Job plain = Parser(arguments, /*splitsMacros=*/false).parse();
  if (std::ranges::count(plain.inputs, Language::OpenCl, &Input::language) != 0) return plain;

  Arguments all = wordsOfVariable("NVCC_PREPEND_FLAGS");
  all += arguments;
  all += wordsOfVariable("NVCC_APPEND_FLAGS");
  return Parser(all, /*splitsMacros=*/true).parse();
}

} // namespace parapet::tools::cc
