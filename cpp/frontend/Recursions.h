/// Finds the functions whose calls of themselves passes/Tasks might run at the same time.
#pragma once

#include "Sites.h"

namespace pcc {

/// Adds a record if the function calls itself twice, or in a loop.
void listRecursion(Unit &U, const clang::FunctionDecl &Function, json::Array &Recursions);

/// Adds a record if the statement calls `std::sort`, whose work is a recursion of the library's.
void listSort(Unit &U, const clang::Stmt &S, bool IsOptedOut, json::Array &Recursions);

} // namespace pcc
