#include "Legality/Region/Redirection.h"

using namespace llvm;

namespace pcc {

/// LLVM tells statics of one name apart by a number, which may differ in the threaded compile.
static bool hasStableSymbol(const Variable &V) {
  StringRef Suffix = StringRef(V.Name).rsplit('.').second;
  return Suffix.empty() || !isDigit(Suffix.front());
}

static bool names(Function &F, const Variable &V) {
  GlobalSet Named;
  for (Instruction &I : instructions(F))
    for (Value *Operand : I.operands())
      collectGlobals(Operand, Named);
  return is_contained(Named, V.Storage);
}

/// Whether a call of F may run another file's code, which a clone would not.
static bool mayBeAnother(const Function &F) {
  return F.isInterposable() || F.hasAvailableExternallyLinkage() || isReplaceable(F);
}

bool canRedirect(const Region &Where, const Variable &V) {
  // What a summarised callee does with the variable's address is not known.
  auto IsSummarised = [](const Instruction &I) {
    return isa<CallBase>(I) && visibleCallee(cast<CallBase>(I));
  };
  if (!V.IsGlobal || !hasStableSymbol(V) || any_of(instructions(Where.function()), IsSummarised))
    return false;

  // Each callee, and whether the way to it leads through a function that may be another.
  SetVector<PointerIntPair<Function *, 1, bool>> Reached;
  auto FollowCalls = [&](BasicBlock &Block, bool InDoubt) {
    for (Instruction &I : Block)
      if (auto *Call = dyn_cast<CallBase>(&I)) {
        Function *Callee = Call->getCalledFunction();
        if (!Callee || Callee == Where.source().getHeader()->getParent())
          return false;
        if (!Callee->isDeclaration())
          Reached.insert({Callee, InDoubt || Callee->isVarArg() || mayBeAnother(*Callee)});
      }
    return true;
  };
  if (!all_of(Where.source().blocks(),
              [&](BasicBlock *Block) { return FollowCalls(*Block, false); }))
    return false;
  for (unsigned Index = 0; Index < Reached.size(); ++Index) {
    Function &Callee = *Reached[Index].getPointer();
    bool InDoubt = Reached[Index].getInt();
    if ((InDoubt && names(Callee, V)) ||
        !all_of(Callee, [&](BasicBlock &Block) { return FollowCalls(Block, InDoubt); }))
      return false;
  }
  return true;
}

} // namespace pcc
