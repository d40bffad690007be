#include "tools/parapet/files/write_back.h"

#include "sim/core/error.h"
#include "sim/core/files.h"
#include "tools/parapet/output_file.h"
#include "tools/parapet/results.h"

#include <fmt/format.h>
#include <unistd.h>

namespace parapet::tools {
namespace {

namespace fs = std::filesystem;

void copyContents(const fs::path &from, const fs::path &to) {
  std::ifstream contents(from, std::ios::binary);
  OutputFile(to).write([&](FILE *file) {
    std::array<char, 1 << 16> piece;
    while (contents.read(piece.data(), piece.size()).gcount() != 0)
      std::fwrite(piece.data(), 1, contents.gcount(), file);
  });
  fs::permissions(to, fs::status(from).permissions());
}

/// The program has removed a file or a link that stood where the view now has something of another kind.
void clearPlace(const fs::path &real, const RunFiles &run) {
  const fs::file_status status = fs::symlink_status(real);
  if (!fs::exists(status)) return;

  if (run.changedMeanwhile(real)) throw std::runtime_error("it has been changed since the runs began");
  fs::remove(real); // That fails for a folder that holds anything.
}

void makeFolder(const fs::path &real, const RunFiles &run) {
  if (fs::is_directory(fs::symlink_status(real))) return;

  makeFolder(real.parent_path(), run);
  clearPlace(real, run);
  fs::create_directory(real);
}

/// A link into the view becomes one to the real file.
void copyLink(const fs::path &own, const fs::path &real, const RunFiles &run) {
  std::string target = fs::read_symlink(own);
  if (target.starts_with(run.tree())) target.erase(0, run.tree().size());
  fs::create_symlink(target, real);
}

void putInPlace(const fs::path &own, const fs::path &real, const RunFiles &run) {
  const fs::file_status kind = fs::symlink_status(own);
  if (fs::is_directory(kind)) {
    makeFolder(real, run);
    return;
  }

  makeFolder(real.parent_path(), run);
  const bool replacesFile = fs::is_regular_file(kind) && fs::is_regular_file(fs::symlink_status(real));
  if (!replacesFile || run.changedMeanwhile(real)) clearPlace(real, run);

  if (fs::is_regular_file(kind))
    copyContents(own, real);
  else
    copyLink(own, real, run);
}

} // namespace

void writeBack(const WrittenFiles &files, const RunFiles &first) {
  const fs::path parent = access(".", W_OK) == 0 ? fs::current_path() : sim::temporaryRoot();
  const fs::path aside = parent / fmt::format("parapet-files-{}", getpid());

  for (const auto &[real, own] : files) {
    try {
      putInPlace(own, real, first);
    } catch (const std::exception &error) {
      const fs::path kept = aside / real.relative_path();
      fs::create_directories(kept.parent_path());
      fs::copy(own, kept, fs::copy_options::copy_symlinks);
      say(fmt::format("the program's '{}' is kept as '{}': {}", real.string(), kept.string(), error.what()));
    }
  }
}

} // namespace parapet::tools
