/// The rows of Reasons.def as an enum, so that a misspelt reason does not compile.
#pragma once

#include "llvm/Support/JSON.h"

namespace pcc {

enum class Reason {
#define REASON(Name, ...) Name,
#include "Reasons.def"
#undef REASON
};

/// In JSON a reason is its code. LLVM finds this function by its name.
inline llvm::json::Value toJSON(Reason Why) {
  static constexpr const char *Codes[] = {
#define REASON(Name, Code, ...) Code,
#include "Reasons.def"
#undef REASON
  };
  return Codes[unsigned(Why)];
}

inline bool showsDependence(Reason Why) {
  enum : unsigned {
    Plain = 0,
    ShowsDependence = 1,
    PragmaOverrules = 2,
    ProfileOverrules = 4,
    Directed = 8,
    NothingToLift = 16
  };
  static constexpr unsigned Classes[] = {
#define REASON(Name, Code, Class, ...) Class,
#include "Reasons.def"
#undef REASON
  };
  return Classes[unsigned(Why)] & ShowsDependence;
}

} // namespace pcc
