/// Small questions about IR that several passes ask, and that LLVM has no function for.
#pragma once

namespace pcc {

inline bool isCallTo(const llvm::Value &V, llvm::StringRef Name) {
  const auto *Call = llvm::dyn_cast<llvm::CallBase>(&V);
  return Call && Call->getCalledOperand()->getName() == Name;
}

/// Where in its function's own text a place is: for inlined code, at the outermost call.
inline const llvm::DILocation *outermostPlace(const llvm::DILocation *At) {
  return At ? At->getInlinedAtLocation() : nullptr;
}

/// Null if the global has no debug information.
inline const llvm::DIGlobalVariable *declarationOf(const llvm::GlobalVariable &Global) {
  llvm::SmallVector<llvm::DIGlobalVariableExpression *, 1> Declarations;
  Global.getDebugInfo(Declarations);
  return Declarations.empty() ? nullptr : Declarations.front()->getVariable();
}

/// Whether the block runs in each iteration that goes on to another.
inline bool dominatesLatches(const llvm::DominatorTree &Dominators, const llvm::BasicBlock *Block,
                             const llvm::Loop &L) {
  return llvm::all_of(llvm::predecessors(L.getHeader()), [&](const llvm::BasicBlock *From) {
    return !L.contains(From) || Dominators.dominates(Block, From);
  });
}

} // namespace pcc
