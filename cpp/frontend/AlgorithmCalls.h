/// Calls of the standard algorithms are listed as loops are. Only an ordered plan can thread one.
#pragma once

#include "Sites.h"

namespace pcc {

struct AlgorithmCall {
  std::string Name; ///< As the user would write it.
  bool IsLight;     ///< What it does for an element can never repay threads.
};

/// Empty unless the statement calls an algorithm that makes one pass over a range.
std::optional<AlgorithmCall> algorithmCalledBy(const clang::Stmt &S);

} // namespace pcc
