#ifndef PCC_FRONTEND_MATHFUNCTIONS_H
#define PCC_FRONTEND_MATHFUNCTIONS_H

#include "clang/AST/ASTContext.h"
#include "llvm/Support/JSON.h"

namespace pcc {

/// The names of the functions that the program uses and that only <math.h> or <complex.h> declares.
/// IR cannot tell libm's `sincos` or `y0` from one that another file of the program defines.
llvm::json::Array listMathFunctions(clang::ASTContext &AST);

} // namespace pcc

#endif
