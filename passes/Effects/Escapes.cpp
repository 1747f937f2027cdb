#include "Effects/Library.h"
#include "Effects/Summaries.h"

#include "llvm/Support/xxhash.h"

using namespace llvm;

namespace pcc {

std::string programWideName(const GlobalValue &Global) {
  std::string Name = json::fixUTF8(Global.getName());
  if (Global.hasLocalLinkage())
    Name += "@" + utohexstr(xxh3_64bits(Global.getParent()->getSourceFileName()));
  // Mending the bytes may have made two symbols look alike.
  if (!json::isUTF8(Global.getName()))
    Name += "@" + toHex(Global.getName());
  return Name;
}

CallTarget targetOf(const CallBase &Call) {
  const auto *Callee = dyn_cast<GlobalValue>(Call.getCalledOperand());
  return {Callee ? std::optional(programWideName(*Callee)) : std::nullopt,
          visibleCallee(Call) != nullptr};
}

AddressEscapes::AddressEscapes(const Value &Address, const Function &Within) {
  Derived.insert(&Address);
  for (unsigned Index = 0; Index < Derived.size() && !Kept; ++Index)
    for (const Use &U : Derived[Index]->uses())
      if (const auto *I = dyn_cast<Instruction>(U.getUser()); !I || I->getFunction() == &Within)
        follow(U, isa<Argument>(Address));
}

/// Whether it keeps no address, and a profile sees all that it touches, unlike a masked load.
static bool isProfiledLibraryCall(const CallBase &Call) {
  if (const auto *Builtin = dyn_cast<IntrinsicInst>(&Call))
    return isa<MemIntrinsic>(Builtin) || Builtin->doesNotAccessMemory() ||
           Builtin->isAssumeLikeIntrinsic() || Builtin->getIntrinsicID() == Intrinsic::prefetch;
  return isProvedCall(Call) || isReentrantCall(Call);
}

void AddressEscapes::follow(const Use &U, bool MayReturn) {
  const User *Reader = U.getUser();
  if (isa<GEPOperator, PHINode, SelectInst>(Reader)) {
    Derived.insert(Reader);
  } else if (const auto *Store = dyn_cast<StoreInst>(Reader)) {
    if (U.getOperandNo() == StoreInst::getPointerOperandIndex())
      return;
    const auto *Holder = dyn_cast<AllocaInst>(Store->getPointerOperand());
    Kept |= !Holder || !isAllocaPromotable(Holder);
    Assignments.push_back(Store);
    if (Kept)
      return;
    for (const User *Other : Holder->users())
      if (isa<LoadInst>(Other))
        Derived.insert(Other);
  } else if (const auto *Call = dyn_cast<CallBase>(Reader)) {
    // This is why a callee that returns its parameter does not keep it.
    if (Call->getType()->isPointerTy() || Call->getType()->isStructTy())
      Derived.insert(Call);
    if (!Call->isArgOperand(&U) || !Call->getCalledFunction())
      Kept = true;
    else if (!isProfiledLibraryCall(*Call) && !Call->isByValArgument(Call->getArgOperandNo(&U)))
      Borrowers.insert({Call->getCalledFunction(), Call->getArgOperandNo(&U)});
  } else if (isa<PtrToIntInst>(Reader)) {
    Kept |= !all_of(Reader->users(), IsaPred<SubOperator>);
  } else {
    Kept |= !isa<LoadInst, ICmpInst>(Reader) && !(MayReturn && isa<ReturnInst>(Reader));
  }
}

PassedTo AddressEscapes::loans() const {
  if (Kept)
    return std::nullopt;
  std::vector<Loan> Result;
  for (auto [Callee, Parameter] : Borrowers)
    Result.push_back({programWideName(*Callee), Parameter});
  return Result;
}

} // namespace pcc
