// The optimiser must not merge or drop calls that now have effects.
// RUN: %pcc -O2 -S -emit-llvm -fml-profile-generate=%t %s -o - | FileCheck %s

__attribute__((const)) int square(int);

// CHECK-COUNT-2: call {{.*}} @square(
int twice(int x) { return square(x) + square(x); }
