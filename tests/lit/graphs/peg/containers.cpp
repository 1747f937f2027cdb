// The C++ library's subscripts and iterators are accesses and counters, not calls.
// RUN: %emit_ir %s | %opt -passes='print<peg>' -disable-output | FileCheck %s \
// RUN:   --implicit-check-not=plain --implicit-check-not=calls --implicit-check-not=trips

#include <vector>

// CHECK-DAG: raw 'sums' carried by n{{[0-9]+}} plain distance 1
// CHECK-DAG: raw 'total' carried by n{{[0-9]+}} reduction
double scan(std::vector<double> &sums, std::vector<double> &cells) {
  for (std::size_t i = 1; i < cells.size(); i++)
    sums[i] = sums[i - 1] + cells[i];
  double total = 0;
  for (double &cell : cells)
    total += cell *= 2;
  return total;
}
