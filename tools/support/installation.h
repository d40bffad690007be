// Where Clang, the CUDA toolkit and Parapet's own files are.
#pragma once

#include <filesystem>
#include <string>

namespace parapet::tools {

// Each find function throws sim::ConfigurationError, saying what to install, if what it looks for is missing.

/// `requested` if it is not empty, else $PARAPET_CUDA_ROOT, the toolkit that Parapet was built with, or one in a
/// usual place.
std::filesystem::path findCudaToolkit(const std::string &requested = "");

std::filesystem::path findLlvmTool(const std::string &name);
std::filesystem::path findLibclc();

/// A file or folder in lib/parapet.
std::filesystem::path findOwnFile(const std::string &name);

/// The folder above the one that holds this executable: a build tree, or an installation.
std::filesystem::path installationRoot();

/// Puts an entry in front of an environment variable's list.
void prependToVariable(const char *variable, const std::string &entry);

/// The Python that runs sweeps.
std::string python();

/// In a build with sanitizers, the library that must be loaded before Parapet's. Otherwise empty.
std::string sanitizerRuntime();

} // namespace parapet::tools
