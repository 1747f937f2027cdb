/// Calls of the standard algorithms are listed as loops are. Only an ordered plan can thread one.
#pragma once

#include "Sites.h"

namespace pcc {

struct AlgorithmCall {
  std::string Name; ///< As the user would write it.
  bool IsLight;     ///< What it does for an element can never repay threads.
};

bool isInStd(const clang::Decl &D);
/// The function of the standard library that the statement calls, or for `ranges` the function
/// object. Null for a member function.
const clang::NamedDecl *standardCallee(const clang::Stmt &S);
/// As the user would write it.
std::string standardName(const clang::NamedDecl &Callee);

/// Empty unless the statement calls an algorithm that makes one pass over a range.
std::optional<AlgorithmCall> algorithmCalledBy(const clang::Stmt &S);

} // namespace pcc
