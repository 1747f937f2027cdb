#include "Flattening.h"
#include "Description.h"

#include "llvm/ADT/SCCIterator.h"
#include "llvm/Analysis/CFG.h"
#include "llvm/Analysis/CallGraph.h"
#include "llvm/Analysis/InlineCost.h"
#include "llvm/Analysis/InstructionSimplify.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Transforms/Scalar/SROA.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace pcc::profile {

static bool isSystems(const Function &F) {
  return F.getSubprogram() && isSystemHeader(F.getSubprogram()->getFilename());
}

static bool hasLoop(const Function &F) {
  SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> Edges;
  FindFunctionBackedges(F, Edges);
  return !Edges.empty();
}

static bool isHelper(const Function &F) {
  bool IsInline = F.hasLinkOnceODRLinkage() || F.hasLocalLinkage();
  return IsInline && F.getName().starts_with("_Z") && canInstrument(F) &&
         (isSystems(F) || !hasLoop(F));
}

std::vector<Function *> helpersOf(Module &M) {
  std::vector<Function *> Helpers;
  CallGraph Calls(M);
  for (auto Cycle = scc_begin(&Calls); !Cycle.isAtEnd(); ++Cycle)
    if (Function *F = Cycle->front()->getFunction(); F && !Cycle.hasCycle() && isHelper(*F))
      Helpers.push_back(F);
  return Helpers;
}

static bool namesVariable(const Value *V) {
  if (const auto *Global = dyn_cast<GlobalVariable>(V))
    return !Global->isConstant();
  return isa<ConstantExpr, GlobalAlias>(V) && any_of(cast<User>(V)->operands(), namesVariable);
}

/// Observed mode asks whether the functions that name a variable have run on another thread, and
/// only a function that is called can tell.
static bool mayBeInlined(Function &F) {
  constexpr unsigned MostInstructions = 600;
  auto Stays = [](const Instruction &I) {
    const auto *Local = dyn_cast<AllocaInst>(&I);
    return (Local && !Local->isStaticAlloca()) || any_of(I.operands(), namesVariable);
  };
  return F.getInstructionCount() <= MostInstructions && none_of(instructions(F), Stays) &&
         isInlineViable(F).isSuccess();
}

static bool inlineCall(CallBase &Call) {
  Function &Host = *Call.getFunction(), &Callee = *Call.getCalledFunction();
  if (Host.getFnAttribute("target-features") != Callee.getFnAttribute("target-features") ||
      (!isSystems(Host) && hasLoop(Callee)))
    return false;
  // The inliner would turn this attribute into calls.
  for (Argument &Parameter : Callee.args()) {
    Parameter.removeAttr(Attribute::NoAlias);
    Call.removeParamAttr(Parameter.getArgNo(), Attribute::NoAlias);
  }
  InlineFunctionInfo Info;
  return InlineFunction(Call, Info, /*MergeAttributes=*/true, nullptr, /*InsertLifetime=*/false)
      .isSuccess();
}

/// Unlike LLVM's usual passes, these neither add an access nor merge two, and they round nothing.
static void simplify(Function &F, FunctionAnalysisManager &Analyses) {
  for (bool HasChanged = true; std::exchange(HasChanged, false);) {
    SROAPass(SROAOptions::PreserveCFG).run(F, Analyses);
    Analyses.clear();
    for (BasicBlock *Block : ReversePostOrderTraversal(&F)) {
      for (Instruction &I : make_early_inc_range(*Block))
        if (Value *Simpler =
                I.getType()->isIntOrPtrTy() && !I.mayReadOrWriteMemory() && !isa<CallBase>(I)
                    ? simplifyInstruction(&I, F.getDataLayout())
                    : nullptr;
            Simpler && Simpler != &I) {
          I.replaceAllUsesWith(Simpler);
          I.eraseFromParent();
        }
    }
    for (BasicBlock &Block : F)
      HasChanged |= ConstantFoldTerminator(&Block);
    removeUnreachableBlocks(F);
    for (BasicBlock &Block : make_early_inc_range(F))
      MergeBlockIntoPredecessor(&Block);
  }
}

Inlined flatten(ArrayRef<Function *> Helpers) {
  constexpr size_t MostCalls = 2000;
  PassBuilder Builder;
  FunctionAnalysisManager Analyses;
  Builder.registerFunctionAnalyses(Analyses);
  SmallPtrSet<const Function *, 32> Small;
  // The wrappers of clang's vector intrinsics have C's names.
  auto IsWanted = [&](Function &F) {
    return Small.contains(&F) ||
           (F.hasLocalLinkage() && F.hasFnAttribute(Attribute::AlwaysInline) &&
            !F.getSubprogram() && canInstrument(F) && mayBeInlined(F));
  };
  Inlined Result;
  for (Function *Host : Helpers) {
    SmallVector<CallBase *> Calls;
    for (Instruction &I : instructions(Host))
      if (auto *Call = dyn_cast<CallBase>(&I); Call && Calls.size() < MostCalls &&
                                               Call->getCalledFunction() &&
                                               IsWanted(*Call->getCalledFunction()))
        Calls.push_back(Call);
    for (CallBase *Call : Calls)
      if (Function *Callee = Call->getCalledFunction(); inlineCall(*Call))
        Result[Host].insert(Callee);
    simplify(*Host, Analyses);
    if (mayBeInlined(*Host))
      Small.insert(Host);
  }
  return Result;
}

} // namespace pcc::profile
