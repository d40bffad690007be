// Every option that parapet-cc reads for itself. Any other goes to Clang. options.cpp says what each one does.
include "llvm/Option/OptParser.td"

//===----------------------------------------------------------------------===//
// How nvcc spells an option: it has a long name and perhaps a short one, and either may have one dash or two.
//===----------------------------------------------------------------------===//

defvar dashes = ["--", "-"];

// NAME, with no value.
multiclass Switch<string long, string short = ""> {
  def NAME : Flag<dashes, long>;
  if !ne(short, "") then
    def : Flag<dashes, short>, Alias<!cast<Option>(NAME)>;
}

multiclass ValueAlias<string name, Option option> {
  def : Separate<dashes, name>, Alias<option>;
  def : Joined<dashes, name # "=">, Alias<option>;
}

// NAME VALUE, or NAME=VALUE.
multiclass Value<string long, string short = ""> {
  def NAME : Separate<dashes, long>;
  def : Joined<dashes, long # "=">, Alias<!cast<Option>(NAME)>;
  if !ne(short, "") then
    defm : ValueAlias<short, !cast<Option>(NAME)>;
}

// The same, or the short name and the value in one word: -Ifolder. The longest name that fits wins, so -lib is not -l.
multiclass JoinedValue<string long, string short> {
  def NAME : JoinedOrSeparate<["-"], short>;
  def : Separate<["--"], short>, Alias<!cast<Option>(NAME)>;
  def : Joined<dashes, short # "=">, Alias<!cast<Option>(NAME)>;
  if !ne(long, short) then
    defm : ValueAlias<long, !cast<Option>(NAME)>;
}

//===----------------------------------------------------------------------===//
// Options that act
//===----------------------------------------------------------------------===//

def Phase : OptionGroup<"what to make">;
let Group = Phase in {
  defm link : Switch<"link">;
  defm relocatable_link : Switch<"relocatable-link", "r">;
  defm lib : Switch<"lib">;
  defm device_link : Switch<"device-link", "dlink">;
  defm compile : Switch<"compile", "c">;
  defm device_c : Switch<"device-c", "dc">;
  defm device_w : Switch<"device-w", "dw">;
  defm ptx : Switch<"ptx">;
  defm fatbin : Switch<"fatbin">;
  defm preprocess : Switch<"preprocess", "E">;
  defm list_gpu_arch : Switch<"list-gpu-arch", "arch-ls">;
  defm list_gpu_code : Switch<"list-gpu-code", "code-ls">;
  defm help : Switch<"help", "h">;
  defm version : Switch<"version", "V">;

  // Clang's.
  defm S : Switch<"S">;
  defm emit_llvm : Switch<"emit-llvm">;
  defm fsyntax_only : Switch<"fsyntax-only">;
  defm cuda_device_only : Switch<"cuda-device-only", "offload-device-only">;
}

def Dependency : OptionGroup<"rules for a Makefile">;
let Group = Dependency in {
  defm M : Switch<"generate-dependencies", "M">;
  defm MM : Switch<"generate-nonsystem-dependencies", "MM">;
  defm MD : Switch<"generate-dependencies-with-compile", "MD">;
  defm MMD : Switch<"generate-nonsystem-dependencies-with-compile", "MMD">;
  defm MP : Switch<"generate-dependency-targets", "MP">;
  defm MF : JoinedValue<"dependency-output", "MF">;
  defm MT : JoinedValue<"dependency-target-name", "MT">;
  defm MQ : JoinedValue<"MQ", "MQ">;
}

def Source : OptionGroup<"how a source is read">;
let Group = Source in {
  defm pre_include : Value<"pre-include", "include">;
  defm include_path : JoinedValue<"include-path", "I">;
  defm system_include : JoinedValue<"system-include", "isystem">;
  defm define_macro : JoinedValue<"define-macro", "D">;
  defm undefine_macro : JoinedValue<"undefine-macro", "U">;
  defm x : JoinedValue<"x", "x">;
  defm std : Value<"std">;
  defm default_stream : Value<"default-stream">;
  defm no_exceptions : Switch<"no-exceptions", "noeh">;
  defm ftemplate_depth : Value<"ftemplate-depth">;
  defm extended_lambda : Switch<"expt-extended-lambda", "extended-lambda">;
  defm relaxed_constexpr : Switch<"expt-relaxed-constexpr">;
  defm extensible_whole_program : Switch<"extensible-whole-program", "ewp">;
}

def Diagnostic : OptionGroup<"warnings and errors">;
let Group = Diagnostic in {
  defm disable_warnings : Switch<"disable-warnings", "w">;
  defm Wreorder : Switch<"Wreorder">;
  defm Wno_deprecated_declarations : Switch<"Wno-deprecated-declarations">;
  defm ftemplate_backtrace_limit : Value<"ftemplate-backtrace-limit">;
  defm brief_diagnostics : Value<"brief-diagnostics", "brief-diag">;

  // With one dash it may be Clang's, which has no value, or other values.
  def Werror : Joined<dashes, "Werror=">;
  def : Separate<["--"], "Werror">, Alias<Werror>;
}

def Device : OptionGroup<"device code">;
let Group = Device in {
  defm gpu_architecture : Value<"gpu-architecture", "arch">;
  defm gpu_code : Value<"gpu-code", "code">;
  defm generate_code : Value<"generate-code", "gencode">;
  defm relocatable_device_code : Value<"relocatable-device-code", "rdc">;
  defm dlink_time_opt : Switch<"dlink-time-opt", "dlto">;
  defm lto : Switch<"lto">;
  defm device_debug : Switch<"device-debug", "G">;
  defm dopt : Value<"dopt">;
  defm Ofast_compile : Value<"Ofast-compile", "Ofc">;
  defm use_fast_math : Switch<"use_fast_math">;
  defm ftz : Value<"ftz">;
  defm prec_div : Value<"prec-div">;
  defm prec_sqrt : Value<"prec-sqrt">;
  defm fmad : Value<"fmad">;
  defm maxrregcount : Value<"maxrregcount">;
  defm restrict : Switch<"restrict">;
  defm static_global_template_stub : Value<"static-global-template-stub">;
  defm hidden_visibility : Value<"device-entity-has-hidden-visibility">;
  defm ptxas_options : Value<"ptxas-options", "Xptxas">;
  defm device_stack_protector : Value<"device-stack-protector">;

  // Clang's.
  defm offload_arch : Value<"cuda-gpu-arch", "offload-arch">;
  defm fgpu_rdc : Switch<"fgpu-rdc", "fcuda-rdc">;
  defm : ValueAlias<"Xcuda-ptxas", ptxas_options>;
  defm cl_opt_disable : Switch<"cl-opt-disable">;
}

def Host : OptionGroup<"host code">;
let Group = Host in {
  defm compiler_options : Value<"compiler-options", "Xcompiler">;
  defm debug : Switch<"debug", "g">;
  defm profile : Switch<"profile", "pg">;
  defm machine : Value<"machine", "m">;

  // nvcc's takes a number. Clang's may also be -O alone, or -Os.
  defm optimize : Value<"optimize">;
  def : Separate<["--"], "O">, Alias<optimize>;
  def : Joined<dashes, "O=">, Alias<optimize>;
  def O : Joined<["-"], "O">;
}

def Link : OptionGroup<"linking and archiving">;
let Group = Link in {
  defm library : JoinedValue<"library", "l">;
  defm library_path : JoinedValue<"library-path", "L">;
  defm linker_options : Value<"linker-options", "Xlinker">;
  defm shared : Switch<"shared">;
  defm archiver_binary : Value<"archiver-binary", "arbin">;
  defm archive_options : Value<"archive-options", "Xarchive">;
  defm host_linker_script : Value<"host-linker-script", "hls">;

  // Clang's.
  def Wl : Joined<["-"], "Wl,">;
}

def Driver : OptionGroup<"how the steps are run">;
let Group = Driver in {
  defm output_file : JoinedValue<"output-file", "o">;
  defm output_directory : Value<"output-directory", "odir">;
  defm options_file : Value<"options-file", "optf">;
  defm verbose : Switch<"verbose", "v">;
  defm dryrun : Switch<"dryrun", "###">;
  defm time : Value<"time">;
  defm keep : Switch<"save-temps", "keep">;
  defm keep_dir : Value<"keep-dir">;

  // Parapet's own.
  defm fparapet : Value<"fparapet">;
  defm cuda_path : Value<"cuda-path">;
}

//===----------------------------------------------------------------------===//
// Clang's options that go to it unchanged, and yet must be known here
//===----------------------------------------------------------------------===//

// The next word is their value, and not an input.
def ForClang : OptionGroup<"for every step">;
let Group = ForClang in {
  foreach name = ["Xclang", "mllvm", "Xarch_host", "Xarch_device", "Xpreprocessor", "iquote", "idirafter", "imacros"] in
    def : Separate<["-"], name>;
  def : Separate<["--"], "sysroot">;
}

// Device code gets no debugging information but its lines.
def ForHostClang : OptionGroup<"for the host's steps">;
let Group = ForHostClang in {
  foreach name = ["g0", "g1", "g2", "g3"] in
    def : Flag<["-"], name>;
  foreach name = ["ggdb", "gdwarf", "gline-", "gsplit-"] in
    def : Joined<["-"], name>;
}

//===----------------------------------------------------------------------===//
// Options that are refused. The help text is the reason that the user is given.
//===----------------------------------------------------------------------===//

def Refused : OptionGroup<"not supported">;
let Group = Refused in {
  let HelpText = "device code is compiled to PTX only (see -ptx and -fatbin)" in {
    defm : Switch<"cuda">;
    defm : Switch<"cubin">;
    defm : Switch<"optix-ir">;
    defm : Switch<"ltoir">;
  }
  let HelpText = "use `parapet run -- PROGRAM`" in {
    defm : Switch<"run">;
    defm : Value<"run-args">;
  }
  let HelpText = "name a whole toolkit with --cuda-path" in {
    defm : Value<"target-directory", "target-dir">;
    defm : Value<"libdevice-directory", "ldir">;
  }
  defm : Switch<"clean-targets", "clean">, HelpText<"parapet-cc removes no files">;
  defm : Value<"entries", "e">, HelpText<"every kernel is compiled">;
  defm : Value<"sanitize">, HelpText<"use `parapet run --protect gpushield`">;
  defm : Switch<"compile-as-tools-patch", "astoolspatch">, HelpText<"it is for NVIDIA's own tools">;
  defm : Value<"fdevice-time-trace">, HelpText<"use Clang's -ftime-trace">;
  defm : Switch<"m32">, HelpText<"Parapet runs 64-bit programs only">;
  defm : Value<"qpp-config">, HelpText<"the host compiler is always Clang">;
  defm : Switch<"augment-host-linker-script", "aug-hls">, HelpText<"Parapet's objects need no linker script">;
}

//===----------------------------------------------------------------------===//
// Options with no effect. None of these can change what a program computes.
//===----------------------------------------------------------------------===//

def Ignored : OptionGroup<"no effect">;
let Group = Ignored in {
  // For tools that parapet-cc does not run.
  defm : Value<"compiler-bindir", "ccbin">;
  defm : Switch<"allow-unsupported-compiler">;
  defm : Value<"cudart">;
  defm : Value<"cudadevrt">;
  defm : Value<"nvlink-options", "Xnvlink">;
  defm : Switch<"no-device-link", "nodlink">;
  defm : Switch<"relocatable-ptx", "reloc-ptx">;
  defm : Switch<"no-compress">;
  defm : Value<"compress-mode">;
  defm : Switch<"dont-use-profile", "noprof">;
  defm : Value<"Xfatbin">;
  defm : Value<"Xcudafe">;
  defm : Value<"Xcicc">;
  def : Joined<["-"], "cl-nv-">; // OpenCL's options for NVIDIA's assembler.

  // For NVIDIA's optimiser, and for how the compiler does its work.
  defm : Switch<"gen-opt-lto">;
  defm : Switch<"extra-device-vectorization">;
  defm : Value<"jump-table-density", "jtd">;
  defm : Value<"threads", "t">;
  foreach digit = 0...9 in // -t4 is nvcc's, and -trigraphs is Clang's.
    def : Joined<["-"], "t" # digit>;
  defm : Value<"split-compile">;
  defm : Value<"split-compile-extended">;
  defm : Switch<"jobserver">;
  defm : Switch<"objdir-as-tempdir", "objtemp">;
  defm : Switch<"fdevice-syntax-only">;

  // What parapet-cc always does.
  defm : Switch<"generate-line-info", "lineinfo">;
  defm : Switch<"keep-device-functions">;
  defm : Switch<"m64">;
  defm : Value<"frandom-seed">;
  defm : Switch<"forward-unknown-to-host-compiler">;
  defm : Switch<"forward-unknown-to-host-linker">;
  defm : Switch<"forward-unknown-opts">;

  // nvcc's own messages and checks.
  defm : Value<"optimization-info", "opt-info">;
  defm : Switch<"resource-usage", "res-usage">;
  defm : Switch<"source-in-ptx", "src-in-ptx">;
  defm : Switch<"no-host-device-initializer-list", "nohdinitlist">;
  defm : Switch<"no-host-device-move-forward", "nohdmoveforward">;
  defm : Switch<"Wdefault-stream-launch">;
  defm : Switch<"Wmissing-launch-bounds">;
  defm : Switch<"Wext-lambda-captures-this">;
  defm : Switch<"Wno-deprecated-gpu-targets">;
  defm : Switch<"display-error-number", "err-no">;
  defm : Switch<"no-display-error-number", "no-err-no">;
  defm : Value<"diag-error">;
  defm : Value<"diag-suppress">;
  defm : Value<"diag-warn">;

  // For Windows, and for 32-bit hosts.
  defm : Switch<"use-local-env">;
  defm : Switch<"force-cl-env-setup">;
  defm : Value<"input-drive-prefix", "idp">;
  defm : Value<"dependency-drive-prefix", "ddp">;
  defm : Value<"drive-prefix", "dp">;
  defm : Switch<"no-align-double">;
}
