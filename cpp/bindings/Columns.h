#ifndef PCC_BINDINGS_COLUMNS_H
#define PCC_BINDINGS_COLUMNS_H

#include "llvm/ADT/STLExtras.h"

#include <pybind11/numpy.h>

namespace pcc {

/// One field of every row, as a NumPy array.
template <typename Row, typename Field>
pybind11::array_t<int64_t> column(const std::vector<Row> &Rows, Field Get) {
  pybind11::array_t<int64_t> Column(static_cast<pybind11::ssize_t>(Rows.size()));
  llvm::transform(Rows, Column.mutable_data(),
                  [&](const Row &R) { return static_cast<int64_t>(std::invoke(Get, R)); });
  return Column;
}

} // namespace pcc

#endif
