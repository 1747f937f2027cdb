#include "SameBits/FoldLog.h"

#include "llvm/IR/DIBuilder.h"

using namespace llvm;

static constexpr StringLiteral Producer = "pcc positions";

void pcc::inventPositions(Module &M) {
  DIBuilder Builder(M);
  DICompileUnit *Unit = nullptr;
  auto IsOperation = [](const Instruction &I) {
    return dependsOnTarget(I) || !operationKind(&I).empty();
  };
  for (Function &F : M) {
    if (F.getSubprogram() || none_of(instructions(F), IsOperation))
      continue;
    DIFile *File = Builder.createFile(F.getName(), "");
    if (!Unit)
      Unit = Builder.createCompileUnit(DISourceLanguageName(dwarf::DW_LANG_C), File, Producer,
                                       /*isOptimized=*/true, "", 0, "", DICompileUnit::NoDebug);
    F.setSubprogram(
        Builder.createFunction(File, F.getName(), "", File, 1,
                               Builder.createSubroutineType(Builder.getOrCreateTypeArray({})), 1,
                               DINode::FlagZero, DISubprogram::SPFlagDefinition));
    for (auto [Number, I] : enumerate(instructions(F)))
      I.setDebugLoc(DILocation::get(M.getContext(), Number + 1, 0, F.getSubprogram()));
  }
  if (Unit)
    Builder.finalize();
}

static bool isInvented(const DISubprogram *Function) {
  return Function && Function->getUnit()->getProducer() == Producer;
}

/// The position without the frames of inlined `nodebug` functions.
static DILocation *withoutInvented(DILocation *At, DenseMap<DILocation *, DILocation *> &Known) {
  if (!At)
    return nullptr;
  if (auto Found = Known.find(At); Found != Known.end())
    return Found->second;
  DILocation *Caller = withoutInvented(At->getInlinedAt(), Known), *Result = At;
  if (isInvented(At->getScope()->getSubprogram()))
    Result = Caller;
  else if (Caller != At->getInlinedAt())
    Result = DILocation::getDistinct(At->getContext(), At->getLine(), At->getColumn(),
                                     At->getScope(), Caller);
  return Known[At] = Result;
}

void pcc::removeInventedPositions(Module &M) {
  NamedMDNode *Units = M.getNamedMetadata("llvm.dbg.cu");
  auto IsOurs = [](MDNode *Unit) { return cast<DICompileUnit>(Unit)->getProducer() == Producer; };
  if (!Units || none_of(Units->operands(), IsOurs))
    return;
  DenseMap<DILocation *, DILocation *> Known;
  for (Function &F : M) {
    if (F.isDeclaration())
      continue;
    // A function without positions may have inlined one that was given some.
    if (!F.getSubprogram() || isInvented(F.getSubprogram())) {
      stripDebugInfo(F);
      continue;
    }
    for (Instruction &I : instructions(F)) {
      I.setDebugLoc(withoutInvented(I.getDebugLoc(), Known));
      for (DbgRecord &Record : I.getDbgRecordRange())
        Record.setDebugLoc(withoutInvented(Record.getDebugLoc(), Known));
      updateLoopMetadataDebugLocations(I, [&](Metadata *Operand) -> Metadata * {
        auto *At = dyn_cast_or_null<DILocation>(Operand);
        return At ? withoutInvented(At, Known) : Operand;
      });
    }
  }
  SmallVector<MDNode *> Others(make_filter_range(Units->operands(), std::not_fn(IsOurs)));
  Units->clearOperands();
  for (MDNode *Unit : Others)
    Units->addOperand(Unit);
}
