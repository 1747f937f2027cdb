// Each loop lists the symbols of all the functions that it is emitted in.
// RUN: %loops -std=c++20 %s | FileCheck %s
#include <coroutine>

// CHECK: :[[@LINE+1]]: ok; range-for in clear [_Z5clearIiEvRA4_T_ _Z5clearIfEvRA4_T_]
template <class T> void clear(T (&a)[4]) { for (T &x : a) x = 0; }
// CHECK: :[[@LINE+1]]: ok; for in unused []
template <class T> void unused(T *a) { for (int i = 0; i < 4; i++) a[i] = 0; }

struct Grid {
  int a[4]; float b[4];
  // CHECK: :[[@LINE+1]]: ok; for in Grid [_ZN4GridC2Ev _ZN4GridC1Ev]
  Grid() { for (int i = 0; i < 4; i++) a[i] = 0; clear(a); clear(b); }
  // CHECK: :[[@LINE+1]]: local-type;
  void shared() { for (int i = 0; i < 4; i++) a[i] = [] { return 1; }(); }
};

// CHECK: :[[@LINE+1]]: constexpr-function;
constexpr int sum(int n) { int s = 0; for (int i = 0; i < n; i++) s += i; return s; }

void f(Grid &grid) {
  // CHECK: :[[@LINE+1]]: ok; for in f [{{_ZZ1f[^ ]*clIiE[^ ]* _ZZ1f[^ ]*clIfE[^ ]*}}]
  auto fill = [](auto *p) { for (int i = 0; i < 4; i++) p[i] = 1; };
  fill(grid.a); fill(grid.b);
  auto &[a, b] = grid;
  // CHECK: :[[@LINE+1]]: captured-variable a;
  for (int i = 0; i < 4; i++) a[i] = 0;
}

struct Task {
  struct promise_type {
    Task get_return_object();
    std::suspend_never initial_suspend(), final_suspend() noexcept;
    void return_void(), unhandled_exception();
  };
};
// CHECK: :[[@LINE+1]]: coroutine;
Task run(int *a) { for (int i = 0; i < 4; i++) a[i] = 0; co_return; }
