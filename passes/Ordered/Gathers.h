/// A *gather* reads an array by subscripts that it loads from a table.
#pragma once

#include "Ordered/Stage.h"

namespace pcc::ordered {

/// The load, if the subscript is a table's 32 bits with their sign.
llvm::LoadInst *loadOfSubscript(const llvm::SCEV *Subscript);

/// Loads of a table's neighbouring elements in one basic block, as an unrolled loop has them.
struct Run {
  llvm::SmallVector<llvm::LoadInst *, 8>
      Loads; ///< By rising address. Their number is a power of 2.
  /// Reads them all again, as one vector, behind the last of them.
  llvm::Value *reload(llvm::IRBuilderBase &Builder) const;
};

/// Only memory that the loop never writes is sure to give the same values again.
llvm::SmallVector<Run> runsAmong(llvm::ArrayRef<llvm::LoadInst *> Loads, const Stage &Into,
                                 llvm::ScalarEvolution &Evolution);

} // namespace pcc::ordered
