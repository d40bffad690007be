// Launches and assembly are respelled wherever the lexer finds them, and nothing else is.
// RUN: parapet-cc -E %s | FileCheck %s
// clang-format off

// A digit separator opens no character literal.
// CHECK: int n = 1'000; kernel <<< n, 1 >>> ();
int n = 1'000; kernel << <n, 1 >> > ();

// CHECK: R"x(")" kernel << <1, 1 >> > ())x"
auto text = R"x(")" kernel << <1, 1 >> > ())x";

// CHECK: asm volatile("mov.u32 %0, %%laneid;" :: "r"(n))
#define LANE asm /* a comment */ volatile(\
"mov.u32 %0, %laneid;" :: "r"(n))
LANE;
