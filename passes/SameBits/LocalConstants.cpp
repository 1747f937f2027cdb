#include "SameBits/SameBits.h"

#include "llvm/Analysis/ConstantFolding.h"

using namespace llvm;
using namespace pcc;

/// Whether an address, as an integer, goes only into comparisons, as in an overlap guard.
static bool isOnlyCompared(Instruction &Address) {
  SmallSetVector<Instruction *, 16> Derived;
  Derived.insert(&Address);
  for (size_t Next = 0; Next < Derived.size(); ++Next)
    for (User *Reader : Derived[Next]->users()) {
      if (isa<BinaryOperator, ZExtInst, SExtInst, TruncInst, SelectInst, PHINode, FreezeInst,
              MinMaxIntrinsic>(Reader))
        Derived.insert(cast<Instruction>(Reader));
      else if (auto *Call = dyn_cast<CallBase>(Reader);
               Call ? Call->getCalledOperand()->getName() != "__pcc_apart" : !isa<ICmpInst>(Reader))
        return false;
    }
  return true;
}

namespace {

/// Every write of a local, and its loads at fixed offsets.
class Accesses {
public:
  explicit Accesses(const DataLayout &Layout) : Layout(Layout) {}

  /// False if some use cannot be followed.
  bool add(Value &Pointer, std::optional<int64_t> Offset) {
    return all_of(Pointer.uses(), [&](Use &U) { return addUse(U, Offset); });
  }

  /// A load before the only write of its bytes may give anything, so order does not matter.
  Constant *onlyValue(const LoadInst &Load, int64_t Begin) const {
    int64_t End = Begin + sizeOf(Load.getType());
    const Write *Only = find_singleton<const Write>(Writes, [&](const Write &One, bool) {
      return One.Begin < End && Begin < One.End ? &One : nullptr;
    });
    if (!Only || !Only->Bytes || Begin < Only->Begin || Only->End < End)
      return nullptr;
    return ConstantFoldLoadFromConst(Only->Bytes, Load.getType(), APInt(64, Begin - Only->Begin),
                                     Layout);
  }

  SmallVector<std::pair<LoadInst *, int64_t>> Loads;

private:
  struct Write {
    int64_t Begin, End;
    Constant *Bytes; ///< Null if they are not known.
  };

  int64_t sizeOf(Type *T) const { return int64_t(Layout.getTypeStoreSize(T).getFixedValue()); }

  bool addCopy(MemIntrinsic &Copy, int64_t Offset) {
    const auto *Length = dyn_cast<ConstantInt>(Copy.getLength());
    if (!Length || Copy.isVolatile())
      return false;
    auto *Source = dyn_cast<GlobalVariable>(Copy.getArgOperand(1));
    bool Known = Source && Source->isConstant() && Source->hasDefinitiveInitializer();
    Writes.push_back(
        {Offset, Offset + Length->getSExtValue(), Known ? Source->getInitializer() : nullptr});
    return true;
  }

  bool addUse(Use &U, std::optional<int64_t> Offset) {
    auto *I = cast<Instruction>(U.getUser());
    if (auto *Step = dyn_cast<GetElementPtrInst>(I)) {
      APInt Bytes(64, 0);
      bool Fixed = Offset && Step->accumulateConstantOffset(Layout, Bytes);
      return add(*Step, Fixed ? std::optional(*Offset + Bytes.getSExtValue()) : std::nullopt);
    }
    if (auto *Load = dyn_cast<LoadInst>(I)) {
      if (Offset && Load->isSimple())
        Loads.emplace_back(Load, *Offset);
      return true;
    }
    if (auto *Store = dyn_cast<StoreInst>(I)) {
      if (!Offset || !Store->isSimple() || U.getOperandNo() != Store->getPointerOperandIndex())
        return false;
      Value *Stored = Store->getValueOperand();
      auto *Known = dyn_cast<Constant>(Stored);
      Writes.push_back({*Offset, *Offset + sizeOf(Stored->getType()),
                        Known && !Known->isThreadDependent() ? Known : nullptr});
      return true;
    }
    if (auto *Copy = dyn_cast<MemIntrinsic>(I); Copy && U.getOperandNo() == 0)
      return Offset && addCopy(*Copy, *Offset);
    if (isa<ICmpInst, PtrToAddrInst, AssumeInst, LifetimeIntrinsic>(I))
      return true;
    if (isa<PtrToIntInst>(I))
      return isOnlyCompared(*I);
    if (Argument *Captured = capturingParameter(U))
      return add(*Captured, Offset);
    const auto *Call = dyn_cast<CallBase>(I);
    return Call && Call->isArgOperand(&U) && Call->onlyReadsMemory(U.getOperandNo()) &&
           Call->doesNotCapture(U.getOperandNo());
  }

  const DataLayout &Layout;
  SmallVector<Write> Writes;
};

} // namespace

void pcc::forwardLocalConstants(AllocaInst &Local, SetVector<Function *> &Changed) {
  Accesses All(Local.getDataLayout());
  if (!All.add(Local, 0))
    return;
  for (auto [Load, Offset] : All.Loads)
    if (Constant *Known = All.onlyValue(*Load, Offset)) {
      Changed.insert(Load->getFunction());
      Load->replaceAllUsesWith(Known);
      Load->eraseFromParent();
    }
}
