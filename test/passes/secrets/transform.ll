; The transform warns, leaves nothing of a mark on memory, and makes one instruction of a declassification.
; RUN: opt -load-pass-plugin %libs/libparapet-passes.so -passes=parapet-secrets -pass-remarks=parapet-secrets -S %s \
; RUN:   -o %t.ll 2>&1 | FileCheck %s --check-prefix=SAID
; RUN: FileCheck %s --implicit-check-not='call {{.*}}annotation' --implicit-check-not='call {{.*}}parapet' < %t.ll
; RUN: llc %t.ll -o %t.ptx && parapet inspect %t.ptx | grep "a load's address  *padded  *'key'"
;
; A module for the host is left alone.
; RUN: sed 's/^target triple.*/target triple = "x86_64-linux-gnu"/; s/ptx_kernel//' %s > %t.host.ll
; RUN: opt -load-pass-plugin %libs/libparapet-passes.so -passes=parapet-secrets -S < %t.host.ll > %t.after.ll
; RUN: opt -S < %t.host.ll | diff - %t.after.ll
target triple = "nvptx64-nvidia-cuda"

@text = private constant [15 x i8] c"parapet.secret\00", section "llvm.metadata"
@open = private constant [19 x i8] c"parapet.declassify\00", section "llvm.metadata"

; CHECK: @__parapet_bounds_table_secrets =
; CHECK-LABEL: @lookUp(
; CHECK: call i32 asm "xor.b32 $0, $1, 0;", "=r,r"(i32 %entry)
; SAID: remark: {{.*}} a load's address depends on a secret, and is padded: 'key'
; SAID: warning: {{.*}} a store's address depends on a secret, which padding does not hide: 'key'
define ptx_kernel void @lookUp(ptr %key, ptr %table) {
  %key.addr = alloca ptr
  %result = alloca i32
  store ptr %key, ptr %key.addr
  call void @llvm.var.annotation.p0.p0(ptr %key.addr, ptr @text, ptr null, i32 0, ptr null)
  %pointer = load ptr, ptr %key.addr
  %index = load i8, ptr %pointer
  %place = getelementptr i32, ptr %table, i8 %index
  %entry = load i32, ptr %place
  call void @llvm.var.annotation.p0.p0(ptr %result, ptr @open, ptr null, i32 0, ptr null)
  store i32 %entry, ptr %result
  store i32 0, ptr %place
  ret void
}

; The back end would make one load of these two, from an address that the key chooses.
; CHECK-LABEL: @choose(
; CHECK: %[[MASK:[0-9]+]] = call i32 asm "mov.b32 $0, $1;"
; CHECK: and i32 %{{[0-9]+}}, %[[MASK]]
; CHECK-NOT: select
define ptx_kernel void @choose(i1 "parapet-secret" %key, ptr %first, ptr %second) {
  %one = load i32, ptr %first
  %other = load i32, ptr %second
  %chosen = select i1 %key, i32 %one, i32 %other
  store i32 %chosen, ptr %first
  ret void
}
