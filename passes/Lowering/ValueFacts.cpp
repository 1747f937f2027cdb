// Gives a region's parameters what the fork's function knows of their values.
#include "Lowering/Lowering.h"

#include "llvm/Analysis/LazyValueInfo.h"
#include "llvm/Analysis/ScalarEvolutionExpressions.h"

using namespace llvm;
using namespace pcc;

static void describePointer(Argument &Parameter, const Value &Passed) {
  const DataLayout &Layout = Parameter.getParent()->getDataLayout();
  AttrBuilder Facts(Parameter.getContext());
  bool MayBeNull = false, MayBeFreed = false;
  uint64_t Bytes = Passed.getPointerDereferenceableBytes(Layout, MayBeNull, MayBeFreed);
  if (!MayBeFreed && Bytes > Parameter.getDereferenceableBytes())
    MayBeNull ? Facts.addDereferenceableOrNullAttr(Bytes) : Facts.addDereferenceableAttr(Bytes);
  if (Align Known = Passed.getPointerAlignment(Layout);
      Known > Parameter.getPointerAlignment(Layout))
    Facts.addAlignmentAttr(Known);
  Parameter.addAttrs(Facts);
}

/// An outer loop's counter stays below its type's limit. The vectorizer needs that to see that
/// `a[k]` lies before `a[k + 1]`.
static ConstantRange rangeAt(CallBase &Fork, Value &Number, FunctionAnalysisManager &FAM) {
  ConstantRange Range = FAM.getResult<LazyValueAnalysis>(*Fork.getFunction())
                            .getConstantRange(&Number, &Fork, /*UndefAllowed=*/false);
  if (!isa<PHINode, TruncInst>(Number))
    return Range;
  auto &Evolution = FAM.getResult<ScalarEvolutionAnalysis>(*Fork.getFunction());
  const SCEV *Counter = Evolution.getSCEV(&Number);
  if (!isa<SCEVAddRecExpr>(Counter))
    return Range;
  APInt Limit = APInt::getSignedMaxValue(Range.getBitWidth());
  Range = Range.intersectWith(Evolution.getSignedRange(Counter), ConstantRange::Signed);
  return Evolution.isKnownPredicateAt(CmpInst::ICMP_SLT, Counter, Evolution.getConstant(Limit),
                                      &Fork)
             ? Range.intersectWith(ConstantRange(Limit).inverse(), ConstantRange::Signed)
             : Range;
}

void pcc::carryValueFacts(CallBase &Fork, FunctionAnalysisManager &FAM) {
  auto &Region = *cast<Function>(Fork.getArgOperand(RegionOperand));
  DenseMap<Value *, Argument *> Numbers;
  for (Argument &Parameter : drop_begin(Region.args(), FirstCaptureParameter)) {
    Value *Passed = passedFor(Fork, Parameter);
    if (Parameter.use_empty() || Passed->getType() != Parameter.getType())
      continue;
    if (Passed->getType()->isPointerTy()) {
      describePointer(Parameter, *Passed);
    } else if (auto [First, IsNew] = Numbers.try_emplace(Passed, &Parameter); !IsNew) {
      Parameter.replaceAllUsesWith(First->second);
    } else if (Passed->getType()->isIntegerTy()) {
      ConstantRange Range = rangeAt(Fork, *Passed, FAM);
      if (!Range.isFullSet() && !Range.isEmptySet())
        Parameter.addAttr(Attribute::get(Fork.getContext(), Attribute::Range, Range));
    }
  }
}
