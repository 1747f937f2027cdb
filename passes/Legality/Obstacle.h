#ifndef PCC_LEGALITY_OBSTACLE_H
#define PCC_LEGALITY_OBSTACLE_H

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Instruction.h"

#include <string>
#include <vector>

namespace pcc {

/// Why a loop stays serial; thrown by whichever step finds it. docs/guide/reasons.md lists the codes.
struct Obstacle {
  std::string Code;
  std::string Subject;
  std::vector<const llvm::DILocation *> Places;

  Obstacle(llvm::StringRef Code, llvm::StringRef Subject = "",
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

  bool showsDependence() const {
    return Code == "carried-dependence" || Code == "carried-scalar" || Code == "ordered-reduction";
  }
};

} // namespace pcc

#endif
