/// A lambda, class or enumeration that a loop defines is another type in each copy of the loop, and
/// every template that it reaches is instantiated once more for each.
#ifndef PCC_FRONTEND_LOCALTYPES_H
#define PCC_FRONTEND_LOCALTYPES_H

#include "Sites.h"

namespace pcc {

/// Whether other translation units may hold the same function. Its types and static variables are
/// numbered in their symbols, and a copy would shift the numbers here but not there.
bool isSharedBetweenUnits(const clang::FunctionDecl &Function);

/// Says so if the program could tell the types of one copy from those of another.
std::optional<Obstacle> checkLocalTypes(Unit &U, const Loop &L);

} // namespace pcc

#endif
