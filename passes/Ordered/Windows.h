#pragma once

#include "Ordered/Stage.h"

namespace pcc::ordered {

/// Sends the body's accesses to their windows. For any other stage it does nothing.
class Windows {
public:
  /// Places each window whose accesses advance evenly once for the block. Changes no control flow.
  explicit Windows(Stage &Into);
  void redirect();

private:
  struct Window {
    llvm::SmallVector<const Access *> Members;
    llvm::Value *Origin = nullptr; ///< If null, the first access sets it.
    /// With an origin: where each member is in the block's first iteration, and how it advances.
    llvm::DenseMap<const Access *, llvm::Value *> Offsets;
    int64_t Step = 0;
    bool IsDense = false; ///< The mask is filled at the block's end.
  };
  void place(unsigned Number, Window &Own, Analyses &Known);
  void redirect(unsigned Number, const Window &Own, const Access &A);
  llvm::Value *byteAt(llvm::IRBuilderBase &Builder, unsigned Number, llvm::Value *Offset) const;

  Stage &Into;
  llvm::Value *Start = nullptr;
  std::vector<Window> All;
};

/// For the body of a regular loop, which needs no masks, and windows for scratch space alone.
void moveScratch(Stage &Into);

} // namespace pcc::ordered
