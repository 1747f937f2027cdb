#ifndef PCC_FRONTEND_CONSTANTEVALUATION_H
#define PCC_FRONTEND_CONSTANTEVALUATION_H

#include "Sites.h"

namespace pcc {

/// Whether a function must stay `constexpr`, as one with a region cannot. A lambda is `constexpr`
/// whenever it can be, which matters only if it says so, or if clang may call it while compiling.
bool mustStayConstexpr(Unit &U, const clang::FunctionDecl &Function);

} // namespace pcc

#endif
