// What a fuzz target defines. It may refuse its input, but must not crash, hang or take gigabytes.
#pragma once

#include <cstddef>
#include <cstdint>

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
