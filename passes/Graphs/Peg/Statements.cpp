/// What one instruction is, with the user's names left out.

#include "Bodies.h"

#include "Effects/Library.h"

using namespace llvm;

namespace pcc::peg {

unsigned traitsOf(const Instruction &I) {
  const auto *Call = dyn_cast<CallBase>(&I);
  if (!Call)
    return I.isVolatile() || I.isAtomic() ? unsigned(Peg::HiddenState) : 0;
  if (isa<IntrinsicInst>(Call) || visibleCallee(*Call))
    return 0;
  if (isMathCall(*Call))
    return Peg::Math;
  StringRef Name = Call->getCalledFunction() ? Call->getCalledFunction()->getName() : "";
  if (Call->doesNotReturn())
    return Peg::Aborts;
  library::GraphClass Class = library::rowOf(Name).Class;
  if (Class == library::Stream || Name.ends_with("printf") || Name.ends_with("printf_chk") ||
      Name.ends_with("scanf") || Name.starts_with("_ZNSo") || Name.contains("basic_ostream"))
    return Peg::InputOutput;
  if (Class == library::Heap || Class == library::AlignedHeap || Name.starts_with("_Zn") ||
      Name.starts_with("_Zd"))
    return Peg::Allocates;
  if (Class == library::State)
    return Peg::HiddenState;
  return Call->onlyReadsMemory() ? 0 : unsigned(Peg::UnknownCall);
}

static void printType(raw_ostream &OS, const Type *T) {
  if (T->isArrayTy())
    OS << "array";
  else if (T->isVectorTy())
    OS << "vector";
  else if (T->isStructTy())
    OS << "struct";
  else
    T->print(OS);
}

static StringRef operandText(const Value *V) {
  if (isa<ConstantInt>(V))
    return "<INT>";
  if (isa<ConstantFP>(V))
    return "<FLOAT>";
  if (isa<AllocaInst>(V))
    return "%LOCAL";
  return isa<Constant>(V) ? "@ID" : "%ID";
}

static StringRef calleeText(const CallBase &Call) {
  if (const auto *Builtin = dyn_cast<IntrinsicInst>(&Call))
    return Intrinsic::getBaseName(Builtin->getIntrinsicID());
  switch (traitsOf(Call)) {
  case Peg::Math:
    return "@MATH";
  case Peg::InputOutput:
    return "@IO";
  case Peg::Allocates:
    return "@HEAP";
  default:
    return visibleCallee(Call) ? "@DEFINED" : "@EXTERNAL";
  }
}

std::string normalise(const Instruction &I) {
  constexpr unsigned MostOperands = 3;
  std::string Text = I.getOpcodeName();
  raw_string_ostream OS(Text);
  if (const auto *Compare = dyn_cast<CmpInst>(&I))
    OS << ' ' << CmpInst::getPredicateName(Compare->getPredicate());
  OS << ' ';
  if (const auto *Address = dyn_cast<GetElementPtrInst>(&I))
    printType(OS, Address->getSourceElementType());
  else
    printType(OS, isa<StoreInst, CmpInst>(I) ? I.getOperand(0)->getType() : I.getType());
  if (const auto *Call = dyn_cast<CallBase>(&I))
    OS << ' ' << calleeText(*Call);
  else if (!I.isTerminator() && !isa<PHINode>(I))
    for (unsigned Index = 0; Index < std::min(I.getNumOperands(), MostOperands); ++Index)
      OS << (Index ? ", " : " ") << operandText(I.getOperand(Index));
  return Text;
}

} // namespace pcc::peg
