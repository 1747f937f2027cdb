// The user's OpenMP is left alone when it is on, and must stay off when it is off.
// RUN: %loops %s | FileCheck %s --check-prefix=OFF
// RUN: %loops %s -fopenmp | FileCheck %s --check-prefix=ON
// RUN: %loops %s -fopenmp-simd | FileCheck %s --check-prefix=WAKES
// RUN: %loops %s -std=c23 -DATTRIBUTE | FileCheck %s --check-prefix=WAKES
// OFF-COUNT-3: : ok;
// ON-COUNT-2: : user-openmp;
// ON: : ok;
// WAKES: :[[@LINE+11]]: dormant-openmp;

void f(int *a) {
  for (int t = 0; t < 9; t++) {
#ifdef ATTRIBUTE
    [[omp::directive(parallel for)]]
#else
#pragma omp parallel for
#endif
    for (int i = 0; i < 9; i++) a[i] = t;
  }
  for (int i = 0; i < 9; i++) a[i] = 0;
}
