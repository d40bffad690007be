; What the analysis takes for secret, and what it does not.
; RUN: opt -load-pass-plugin %libs/libparapet-passes.so -passes='print<parapet-taint>' -disable-output %s 2>&1 \
; RUN:   | FileCheck %s --implicit-check-not=%%public --implicit-check-not=decides
target triple = "nvptx64-nvidia-cuda"

%Context = type { i32, [4 x i32], ptr }
@text = private constant [15 x i8] c"parapet.secret\00", section "llvm.metadata"
@open = private constant [19 x i8] c"parapet.declassify\00", section "llvm.metadata"
@slots = addrspace(3) global [32 x i32] undef
@others = addrspace(3) global [32 x i32] undef

; CHECK-LABEL: kernel members
; CHECK-NEXT: marked 'keys': 16 bytes at 4 of *(argument 0 + 0)
; CHECK-NEXT: makes secret: 4 bytes at 8 of *(argument 1 + 0)
; CHECK-NEXT: secret in members: %key = load
define ptx_kernel void @members(ptr %context, ptr %out) {
  %keys = getelementptr %Context, ptr %context, i32 0, i32 1
  %marked = call ptr @llvm.ptr.annotation.p0.p0(ptr %keys, ptr @text, ptr null, i32 0, ptr null)
  %key = load i32, ptr %marked
  %public = load i32, ptr %context
  store i32 %public, ptr %out
  %third = getelementptr i32, ptr %out, i64 2
  store i32 %key, ptr %third
  ret void
}

; CHECK-LABEL: kernel copied
; CHECK: secret in copied: %key = load
define ptx_kernel void @copied(ptr %context) {
  %words = alloca [5 x i32]
  %keys = getelementptr %Context, ptr %context, i32 0, i32 1
  %marked = call ptr @llvm.ptr.annotation.p0.p0(ptr %keys, ptr @text, ptr null, i32 0, ptr null)
  call void @llvm.memcpy.p0.p0.i64(ptr %words, ptr %context, i64 20, i1 false)
  %public = load i32, ptr %words
  %second = getelementptr i32, ptr %words, i64 1
  %key = load i32, ptr %second
  ret void
}

; CHECK-LABEL: kernel carried
; CHECK: secret in carried: %carry = call
; CHECK: decides a load's address: %entry = load
define ptx_kernel void @carried(i32 "parapet-secret" %key, i32 %number, ptr %table) {
  %sum = call i32 asm sideeffect "add.cc.u32 $0, $1, $1;", "=r,r"(i32 %key)
  %carry = call i32 asm sideeffect "addc.u32 $0, 0, 0;", "=r"()
  %public = call i32 asm sideeffect "add.cc.u32 $0, $1, $1;", "=r,r"(i32 %number)
  %public.carry = call i32 asm sideeffect "addc.u32 $0, 0, 0;", "=r"()
  %place = getelementptr i32, ptr %table, i32 %carry
  %entry = load i32, ptr %place
  ret void
}

; CHECK-LABEL: kernel spilled
; CHECK: secret in spilled: %back = call
define ptx_kernel void @spilled(i32 "parapet-secret" %key) {
  %slot = ptrtoint ptr addrspace(3) @slots to i32
  %other = ptrtoint ptr addrspace(3) @others to i32
  call void asm sideeffect "st.shared.u32 [$0], $1;", "r,r"(i32 %slot, i32 %key)
  %back = call i32 asm sideeffect "ld.shared.u32 $0, [$1];", "=r,r"(i32 %slot)
  %public = call i32 asm sideeffect "ld.shared.u32 $0, [$1];", "=r,r"(i32 %other)
  %public.next = call i32 asm sideeffect "ld.shared.u32 $0, [$1+4];", "=r,r"(i32 %slot)
  ret void
}

; CHECK-LABEL: kernel declared
; CHECK: secret in declared: %back = call
define ptx_kernel void @declared(i32 "parapet-secret" %key) {
  call void asm sideeffect ".reg .u32 kept;", ""()
  call void asm sideeffect "mov.u32 kept, $0;", "r"(i32 %key)
  %back = call i32 asm sideeffect "mov.u32 $0, kept;", "=r"()
  %public = call i32 asm sideeffect "mov.u32 $0, %clock;", "=r"()
  ret void
}

define i32 @twice(i32 %value) {
  %sum = add i32 %value, %value
  ret i32 %sum
}

; CHECK-LABEL: kernel called
; CHECK: secret in called: %doubled = call
define ptx_kernel void @called(i32 "parapet-secret" %key, i32 %number) {
  %doubled = call i32 @twice(i32 %key)
  %public = call i32 @twice(i32 %number)
  ret void
}

; CHECK-LABEL: kernel counted
; CHECK: secret in counted: %rounds = add
; CHECK: decides a loop's count: br
define ptx_kernel void @counted(i32 "parapet-secret" %key) {
entry:
  br label %loop
loop:
  %public = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %public, 1
  %ends = icmp eq i32 %next, %key
  br i1 %ends, label %done, label %loop
done:
  %rounds = add i32 %next, 0
  ret void
}

; CHECK-LABEL: kernel divided
; CHECK: decides the branch in a division or square root: %wide = urem
; CHECK-NEXT: decides the branch in a division or square root: %real = fdiv
define ptx_kernel void @divided(i64 "parapet-secret" %key, i64 %modulus) {
  %wide = urem i64 %key, %modulus
  %byConstant = urem i64 %key, 3329
  %low = trunc i64 %key to i32
  %narrow = urem i32 7, %low
  %float = uitofp i32 %low to float
  %real = fdiv float 1.0, %float
  ret void
}

; CHECK-LABEL: kernel published
define ptx_kernel void @published(i32 "parapet-secret" %key) {
  %slot = alloca i32
  call void @llvm.var.annotation.p0.p0(ptr %slot, ptr @open, ptr null, i32 0, ptr null)
  store i32 %key, ptr %slot
  %public = load i32, ptr %slot
  ret void
}
