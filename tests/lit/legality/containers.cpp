// Containers, iterators, members and lambdas are seen through.
// RUN: %emit_ir -std=c++20 %s | %opt -passes='print<loop-legality>' -disable-output | FileCheck %s

#include <algorithm>
#include <complex>
#include <vector>

extern "C" {

// CHECK-LABEL: iterators:{{[0-9]+}}: guarded
// CHECK: induction it by 4
void iterators(std::vector<int> &values) {
  for (auto it = values.begin(); it != values.end(); ++it)
    *it += 1;
}

// CHECK-LABEL: greatest:{{[0-9]+}}: {{proved|guarded}}
// CHECK: extremum most by >
double greatest(const std::vector<double> &values) {
  double most = 0;
  for (double value : values)
    most = std::max(most, value);
  return most;
}

// CHECK-LABEL: squares:{{[0-9]+}}: proved
void squares(std::complex<double> *z, int n) {
  for (int i = 0; i < n; i++)
    z[i] = std::exp(z[i] * z[i]);
}

// CHECK-LABEL: checked:{{[0-9]+}}: unknown [may-throw] at
void checked(std::vector<int> &values, int n) {
  for (int i = 0; i < n; i++)
    values.at(i) = i;
}

// Neighbouring bits share a word.
// CHECK-LABEL: bits:{{[0-9]+}}: {{dependent|unknown}}
void bits(std::vector<bool> &flags, int n) {
  for (int i = 0; i < n; i++)
    flags[i] = i % 3;
}

// A copy of the elements would leave back() pointing outside it.
// CHECK-LABEL: reads_its_end:{{[0-9]+}}: {{dependent|unknown}}
void reads_its_end(std::vector<int> &bins, const int *a, int n) {
  for (int i = 0; i < n; i++)
    bins[a[i] & 7] += bins.back();
}

// CHECK-LABEL: {{_ZZ.*captured.*}}: guarded
// CHECK: array-reduction sum from 0 to 8
long captured(const int *a, int n) {
  long sum = 0;
  [&] {
    for (int i = 0; i < n; i++)
      sum += a[i];
  }();
  return sum;
}
}

struct Field {
  std::vector<double> values;
  void scale(double by);
};

// CHECK-LABEL: {{_ZZN5Field5scale.*}}: guarded
void Field::scale(double by) {
  [&] {
    for (std::size_t i = 0; i < values.size(); i++)
      values[i] *= by;
  }();
}
