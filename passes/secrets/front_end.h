// Brings in the part of the secrets pass that works on Clang's syntax tree (passes/secrets/front-end).
#pragma once

namespace parapet::passes {

/// Clang loads a pass plugin before it parses anything, so this is in time. In opt and lld it does nothing.
void loadFrontEnd();

} // namespace parapet::passes
