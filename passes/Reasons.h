/// The rows of Reasons.def as an enum, so that a misspelt reason does not compile.
#pragma once

#include "llvm/Support/JSON.h"

namespace pcc {

enum class Reason {
#define REASON(Name, ...) Name,
#include "Reasons.def"
#undef REASON
};

namespace reasons {
enum : unsigned {
  Plain = 0,
  ShowsDependence = 1,
  PragmaOverrules = 2,
  ProfileOverrules = 4,
  Directed = 8,
  NothingToLift = 16,
  BarsOrdering = 32
};
constexpr std::pair<llvm::StringLiteral, unsigned> Classes[] = {
#define REASON(Name, Code, Class, ...) {Code, Class},
#include "Reasons.def"
#undef REASON
};
} // namespace reasons

/// In JSON a reason is its code. LLVM finds this function by its name.
inline llvm::json::Value toJSON(Reason Why) { return reasons::Classes[unsigned(Why)].first; }

inline bool showsDependence(Reason Why) {
  return reasons::Classes[unsigned(Why)].second & reasons::ShowsDependence;
}

inline bool barsOrdering(llvm::StringRef Code) {
  return llvm::any_of(reasons::Classes, [&](const auto &Each) {
    return Each.first == Code && Each.second & reasons::BarsOrdering;
  });
}

} // namespace pcc
