// Puts what a run has written in its view where the program would have put it.
#pragma once

#include "tools/parapet/files/run_files.h"

namespace parapet::tools {

/// It destroys only what the program itself would have. What it cannot put in place, or what someone else has changed
/// since `first` began, goes to a new folder, and it says so. Throws if not even that can be made.
void writeBack(const WrittenFiles &files, const RunFiles &first);

} // namespace parapet::tools
