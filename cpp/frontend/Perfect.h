#ifndef PCC_FRONTEND_PERFECT_H
#define PCC_FRONTEND_PERFECT_H

#include "Sites.h"

namespace pcc {

/// If the statement is a `for` whose body is just another, and both headers can be evaluated again
/// with no effect but on their counters, sets `perfect` to the variables that they name. The inner
/// counter is among them only if its first value depends on it.
void describePerfectNest(const clang::Stmt &Statement, json::Object &Record);

} // namespace pcc

#endif
