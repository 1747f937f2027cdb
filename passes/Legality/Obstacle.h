#ifndef PCC_LEGALITY_OBSTACLE_H
#define PCC_LEGALITY_OBSTACLE_H

#include "Reasons.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Instruction.h"

#include <string>
#include <vector>

namespace pcc {

/// Why a loop stays serial; thrown by whichever step finds it.
struct Obstacle {
  Reason Code;
  std::string Subject;
  std::vector<const llvm::DILocation *> Places;

  Obstacle(Reason Code, llvm::StringRef Subject = "",
           llvm::ArrayRef<const llvm::Instruction *> At = {})
      : Code(Code), Subject(Subject) {
    for (const llvm::Instruction *I : At)
      addPlace(I ? I->getDebugLoc().get() : nullptr);
  }

  /// What happens inside a callee is shown at the call that the user wrote in the loop.
  void addPlace(const llvm::DILocation *Place) {
    while (Place && Place->getInlinedAt())
      Place = Place->getInlinedAt();
    if (Place && Place->getLine())
      Places.push_back(Place);
  }
};

} // namespace pcc

#endif
