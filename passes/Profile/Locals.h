#ifndef PCC_PROFILE_LOCALS_H
#define PCC_PROFILE_LOCALS_H

#include "Outline.h"

#include "llvm/ADT/MapVector.h"
#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Instructions.h"

namespace pcc::profile {

struct ScalarEdge {
  llvm::Instruction *Source, *Sink;
  pcc_dependence_kind Kind;
  unsigned Zone;
};

/// A stack object, or an argument that is passed in memory.
struct Local {
  llvm::StringRef Name; ///< Empty for a temporary.
  unsigned Line = 0;
  /// A new object starts before this instruction, each time that it runs.
  llvm::Instruction *Birth = nullptr;
  /// If not, `Edges` stand in for the accesses, which need not be recorded.
  bool InShadow = true;
  std::vector<ScalarEdge> Edges;
};

using Locals = llvm::MapVector<llvm::Value *, Local>;

Locals findLocals(const Outline &Code);

/// Whether this is its loop's only store to a variable, and adds an invariant in each iteration.
bool stepsCounter(const Outline &Code, llvm::StoreInst &Store);

} // namespace pcc::profile

#endif
