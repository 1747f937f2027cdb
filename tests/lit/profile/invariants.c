// A row's address is recorded once in each entry, unless the loop may change it.
// RUN: %emit_ir -O2 %s | %opt -passes=pcc-profile -pcc-profile-dir=%t -S | FileCheck %s --check-prefix=TYPED
// RUN: %emit_ir -O2 -fno-strict-aliasing %s | %opt -passes=pcc-profile -pcc-profile-dir=%t -S | FileCheck %s --check-prefix=UNTYPED

// TYPED: call void @__pccprof_write8(
// TYPED: br i1
// TYPED: call void @__pccprof_read8(

// UNTYPED: for.body:
// UNTYPED-NOT: br i1
// UNTYPED: call void @__pccprof_read8(
// UNTYPED: call void @__pccprof_write8(
void clear(double **rows, int i, int n) {
  for (int j = 0; j < n; ++j)
    rows[i][j] = 0;
}
