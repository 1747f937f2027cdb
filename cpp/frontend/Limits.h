#ifndef PCC_FRONTEND_LIMITS_H
#define PCC_FRONTEND_LIMITS_H

#include "Sites.h"

namespace pcc {

/// Each says which limit was passed, in words that follow "foo.c is built without threads: ".
std::optional<std::string> passedLimit(const Unit &U);
std::optional<std::string> passedLimit(const clang::FunctionDecl &Function,
                                       llvm::function_ref<bool(const clang::Stmt &)> IsLoop);

} // namespace pcc

#endif
