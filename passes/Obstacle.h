#pragma once

#include "IRUtils.h"
#include "Reasons.h"

namespace pcc {

/// Why a loop stays serial; thrown by whichever step finds it.
struct Obstacle {
  Reason Code;
  std::string Subject;
  std::vector<const llvm::DILocation *> Places;
  std::vector<const llvm::DILocation *> Trails; ///< The same places, down in the callees.

  Obstacle(Reason Code, llvm::StringRef Subject = "",
           llvm::ArrayRef<const llvm::Instruction *> At = {})
      : Code(Code), Subject(Subject) {
    for (const llvm::Instruction *I : At)
      addPlace(I ? I->getDebugLoc().get() : nullptr);
  }

  /// What happens inside a callee is shown at the call that the user wrote in the loop.
  void addPlace(const llvm::DILocation *Place) {
    if (!Place || !outermostPlace(Place)->getLine())
      return;
    Places.push_back(outermostPlace(Place));
    Trails.push_back(Place);
  }
};

} // namespace pcc
