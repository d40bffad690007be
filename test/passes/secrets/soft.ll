; What secrets-soft makes of a look-up and of a branch.
; RUN: opt -load-pass-plugin %libs/libparapet-passes.so -passes=parapet-secrets-soft,verify -S %s | FileCheck %s
target triple = "nvptx64-nvidia-cuda"

; CHECK-LABEL: @lookUp(
; CHECK-COUNT-4: load i32
; CHECK-NOT: load
; CHECK-COUNT-4: ashr i32 {{.*}}, 31
; CHECK: ret void
define ptx_kernel void @lookUp(i64 "parapet-secret" %key, ptr %table, ptr %out) {
  %index = and i64 %key, 3
  %place = getelementptr i32, ptr %table, i64 %index
  %entry = load i32, ptr %place
  store i32 %entry, ptr %out
  ret void
}

; CHECK-LABEL: @publicLookUp(
; CHECK: %entry = load i32, ptr %place
; CHECK-NOT: load
define ptx_kernel void @publicLookUp(i32 "parapet-secret" %key, i64 %index, ptr %table) {
  %place = getelementptr i32, ptr %table, i64 %index
  %entry = load i32, ptr %place
  %mixed = xor i32 %entry, %key
  store i32 %mixed, ptr %place
  ret void
}

; CHECK-LABEL: @branch(
; CHECK-NOT: br i1
; CHECK: %[[OLD:[0-9]+]] = load volatile i32
; CHECK: %[[CHANGE:[0-9]+]] = and i32
; CHECK: %[[NEW:[0-9]+]] = xor i32 {{.*}}, %[[CHANGE]]
; CHECK: cmpxchg ptr {{.*}}, i32 %[[OLD]], i32 %[[NEW]]
; CHECK-NOT: br i1
; CHECK: ret void
define ptx_kernel void @branch(i1 "parapet-secret" %key, ptr %out) {
  br i1 %key, label %taken, label %done
taken:
  store i32 7, ptr %out
  br label %done
done:
  ret void
}

; The public half of the condition keeps the load in bounds, so it is still a branch.
; CHECK-LABEL: @guarded(
; CHECK: %[[PUBLIC:[0-9]+]] = freeze i1 %inside
; CHECK: br i1 %[[PUBLIC]]
; CHECK-NOT: br i1
define ptx_kernel void @guarded(i1 "parapet-secret" %key, i1 %inside, ptr %in, ptr %out) {
start:
  %both = and i1 %key, %inside
  br i1 %both, label %taken, label %done
taken:
  %value = load i32, ptr %in
  br label %done
done:
  %result = phi i32 [ 0, %start ], [ %value, %taken ]
  store i32 %result, ptr %out
  ret void
}
