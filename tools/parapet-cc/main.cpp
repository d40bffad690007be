// parapet-cc: compiles CUDA, OpenCL, C and C++ for Parapet, and stands in for nvcc.
#include "abi/exit_status.h"
#include "tools/parapet-cc/driver.h"
#include "tools/parapet-cc/errors.h"
#include "tools/support/installation.h"

#include <cstdio>

namespace {

constexpr const char *helpText =
    R"(usage: parapet-cc [nvcc or clang flags] [-fparapet=LIST] FILE.cu|.cl|.c|.cpp ... -o OUT

Compiles a program to run under `parapet run`. An OpenCL source compiles to PTX.

  -fparapet=bounds       record each access's line and buffer for reports, and warn of provable overflows;
                         the default for CUDA and OpenCL sources
  -fparapet=bounds-soft  and compile the checks into the kernels, for real GPUs
  -fparapet=secrets      follow each PARAPET_SECRET to the addresses and branches that it decides; the default too
  -fparapet=secrets-soft and rewrite those, so that the time is constant on real GPUs
  -fparapet=cpu-trace    let the CPU model time the host code
  -fparapet=softvn       and place its buffers in the SoftVN region
  -fparapet=none         turn off the default, and any pass named before it
  -c, -dc                make objects; with -dc, device code may use that of other objects
  -ptx, -fatbin          make device code only
  -lib, -shared          make a static or a shared library
  -arch=sm_NN, -gencode  the architectures to compile for: sm_75 unless later ones are named
  -O0 ... -O3            device code is optimised unless -O0 or -G is given
  -Xcompiler LIST        options for the host side only
  --cuda-path=FOLDER     the CUDA toolkit; $PARAPET_CUDA_ROOT does the same
  --print-cuda-path      print the toolkit that is found otherwise
  -v, --dryrun           print each command; print without running

nvcc's other options are understood or refused by name, and the rest go to Clang. docs/compiler-options.md lists them.
)";

// Build scripts read the CUDA version from the last line, which has the form of nvcc's.
constexpr const char *versionText =
    "parapet-cc " PARAPET_VERSION "\nCompatible with Cuda compilation tools, release 13.0, V13.0.0\n";

int fail(const std::exception &error, int status) {
  std::fprintf(stderr, "parapet-cc: error: %s\n", error.what());
  return status;
}

int printCudaPath() {
  const bool printed = std::puts(parapet::tools::findCudaToolkit().c_str()) >= 0;
  return printed ? 0 : 1;
}

} // namespace

int main(int argc, char **argv) {
  using namespace parapet::tools::cc;
  try {
    const Arguments arguments(argv + 1, argv + argc);
    if (arguments == Arguments{"--print-cuda-path"}) return printCudaPath();

    const Job job = parseCommandLine(arguments);
    switch (job.goal) {
    case Goal::Help: std::fputs(helpText, stdout); break;
    case Goal::Version: std::fputs(versionText, stdout); break;
    case Goal::ArchitectureList:
      std::fputs(listArchitectures(job.listsVirtual, job.listsReal).c_str(), stdout);
      break;
    default: runJob(job);
    }
    return 0;
  } catch (const ToolFailed &) {
    return 1;
  } catch (const UsageError &error) {
    return fail(error, parapet::abi::exitBadUsage);
  } catch (const std::exception &error) {
    return fail(error, 1);
  }
}
