#include "Ordered/Markers.h"

using namespace llvm;

namespace pcc::ordered {

bool usesHeap(const Instruction &I) {
  const auto *Call = dyn_cast<CallBase>(&I);
  return Call && is_contained({Obtain, Release, SizeOf, Compare, EndTrip},
                              Call->getCalledOperand()->getName());
}

CallInst *mark(IRBuilderBase &Builder, StringRef Marker, Type *Result, ArrayRef<Value *> Operands) {
  FunctionCallee Callee = Builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      Marker, FunctionType::get(Result, /*isVarArg=*/true));
  CallInst *Call = Builder.CreateCall(Callee, Operands);
  // Scalar evolution counts a loop only if its calls return.
  Call->addFnAttr(Attribute::WillReturn);
  Call->setDoesNotThrow();
  return Call;
}

void leaveIf(IRBuilderBase &Builder, Value *Condition, int Cause) {
  if (Condition != Builder.getFalse())
    mark(Builder, LeaveIf, Builder.getVoidTy(), {Condition, Builder.getInt32(Cause)});
}

SmallVector<CallInst *> markersIn(Function &F, StringRef Marker) {
  SmallVector<CallInst *> Calls;
  for (Instruction &I : instructions(F))
    if (isCallTo(I, Marker))
      Calls.push_back(cast<CallInst>(&I));
  return Calls;
}

void forgetMarkers(Module &M) {
  for (StringRef Marker : {LeaveIf,   More,        Keep,     Reads,    Holds,  Touched,   Spilled,
                           Private,   Sign,        Owns,     Shows,    Strays, Compare,   EndTrip,
                           AdmitFile, AdmitStream, GetField, SetField, Insert, InsertByte})
    if (Function *Declared = M.getFunction(Marker); Declared && Declared->use_empty())
      Declared->eraseFromParent();
}

} // namespace pcc::ordered
