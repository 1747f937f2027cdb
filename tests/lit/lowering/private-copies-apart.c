// The optimiser knows that a thread's copy is apart from the other arrays, even where the copy has
// too many uses for LLVM to see that it does not escape. A low limit stands in for a long body.
// RUN: %pcc -O2 -fml-parallelize -fml-policy=all -S -emit-llvm %s -o - \
// RUN:   -mllvm -capture-tracking-max-uses-to-explore=1 | FileCheck %s

double *work, *out;

// CHECK: call {{.*}} @__pcc_buffer(
// CHECK-NOT: define
// CHECK: store {{.*}}3.000000e+00
void f(int n) {
  for (int i = 0; i < n; i++) {
    work[0] = 2;
    out[i] = 1;
    out[i] += work[0];
  }
}
