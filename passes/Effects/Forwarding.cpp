#include "Effects/Forwarding.h"

#include "llvm/IR/GetElementPtrTypeIterator.h"

using namespace llvm;

namespace pcc {
namespace {

struct Bytes {
  int64_t Low = INT32_MIN, High = INT32_MAX;

  bool overlaps(Bytes Other) const { return Low < Other.High && Other.Low < High; }
};

/// Where a pointer leads.
struct Place {
  AllocaInst *Local;
  std::optional<int64_t> Offset;
  Bytes Member; ///< The array or struct that a subscript cannot leave.
};

/// The loads and stores of a pointer at a fixed place, in reverse post-order.
struct Cell {
  SmallVector<StoreInst *, 2> Stores;
  SmallVector<std::pair<LoadInst *, StoreInst *>> Loads;
};

/// Supposes that each load from a cell finds the latest store, and excludes the locals for which
/// that cannot be shown. The supposition holds once an attempt excludes no more.
class Attempt {
public:
  Attempt(Function &F, SmallPtrSetImpl<AllocaInst *> &Excluded);
  bool apply();

private:
  void visit(Instruction &I);
  void access(Instruction &I, const Place &At);
  void excludeEscaped();
  void excludeDisturbed(const DominatorTree &Dominators);

  SmallPtrSetImpl<AllocaInst *> &Excluded;
  DenseMap<Value *, Place> Places;
  MapVector<std::pair<AllocaInst *, int64_t>, Cell> Cells;
  SmallPtrSet<User *, 16> CellStores;
  DenseMap<AllocaInst *, SmallVector<Bytes>> OtherAccesses;
};

} // namespace

static Place stepped(Place At, GetElementPtrInst &Step) {
  const DataLayout &Layout = Step.getDataLayout();
  for (auto Index = gep_type_begin(Step); Index != gep_type_end(Step); ++Index) {
    auto *Fixed = dyn_cast<ConstantInt>(Index.getOperand());
    if (Fixed && Fixed->getValue().getSignificantBits() > 24)
      Fixed = nullptr;
    if (StructType *Record = Index.getStructTypeOrNull(); Record && Fixed && At.Offset) {
      *At.Offset +=
          int64_t(Layout.getStructLayout(Record)->getElementOffset(Fixed->getZExtValue()));
      if (Type *Field = Index.getIndexedType(); Field->isAggregateType())
        At.Member = {*At.Offset, *At.Offset + int64_t(Layout.getTypeAllocSize(Field))};
    } else if (!Record) {
      auto Stride = int64_t(Index.getSequentialElementStride(Layout));
      At.Offset = Fixed && At.Offset ? std::optional(*At.Offset + Fixed->getSExtValue() * Stride)
                                     : std::nullopt;
      // Steps of a byte lead from a member to the object around it, as in `container_of`.
      if (Stride == 1)
        At.Member = {};
    }
    if (At.Offset && !At.Member.overlaps({*At.Offset, *At.Offset + 1}))
      At.Member = {};
  }
  return At;
}

Attempt::Attempt(Function &F, SmallPtrSetImpl<AllocaInst *> &Excluded) : Excluded(Excluded) {
  for (BasicBlock *Block : ReversePostOrderTraversal(&F))
    for (Instruction &I : *Block)
      visit(I);
  if (Cells.empty())
    return;
  excludeEscaped();
  excludeDisturbed(DominatorTree(F));
}

void Attempt::visit(Instruction &I) {
  if (auto *Local = dyn_cast<AllocaInst>(&I)) {
    if (Local->isStaticAlloca() && !Excluded.contains(Local))
      Places.insert({Local, {Local, 0, {}}});
  } else if (auto *Block = dyn_cast<MemIntrinsic>(&I)) {
    auto *Length = dyn_cast<ConstantInt>(Block->getLength());
    for (Value *Given : Block->args())
      if (auto At = Places.find(Given); At != Places.end()) {
        std::optional<int64_t> Low = At->second.Offset;
        OtherAccesses[At->second.Local].push_back(
            Low && Length ? Bytes{*Low, *Low + int64_t(Length->getLimitedValue(INT32_MAX))}
                          : Bytes());
      }
  } else if (auto At = Places.find(getPointerOperand(&I)); At != Places.end()) {
    if (auto *Step = dyn_cast<GetElementPtrInst>(&I))
      Places.insert({Step, stepped(At->second, *Step)});
    else
      access(I, Place(At->second));
  }
}

void Attempt::access(Instruction &I, const Place &At) {
  Type *Held = getLoadStoreType(&I);
  if (At.Offset && Held->isPointerTy() && !I.isVolatile() && !I.isAtomic()) {
    if (auto *Store = dyn_cast<StoreInst>(&I)) {
      Cells[{At.Local, *At.Offset}].Stores.push_back(Store);
      CellStores.insert(Store);
      return;
    }
    if (auto *Found = Cells.find({At.Local, *At.Offset}); Found != Cells.end()) {
      StoreInst *Latest = Found->second.Stores.back();
      Found->second.Loads.emplace_back(cast<LoadInst>(&I), Latest);
      if (Latest->getValueOperand()->getType() != Held)
        Excluded.insert(At.Local);
      if (auto Target = Places.find(Latest->getValueOperand()); Target != Places.end())
        Places.insert({&I, Place(Target->second)});
      return;
    }
  }
  auto Size = int64_t(I.getDataLayout().getTypeStoreSize(Held));
  OtherAccesses[At.Local].push_back(At.Offset ? Bytes{*At.Offset, *At.Offset + Size} : At.Member);
}

void Attempt::excludeEscaped() {
  for (auto &[Pointer, At] : Places)
    for (Use &U : Pointer->uses()) {
      User *Reader = U.getUser();
      if (isa<StoreInst>(Reader)
              ? U.getOperandNo() == 0 && !CellStores.contains(Reader)
              : !isa<LoadInst, GetElementPtrInst, ICmpInst, MemIntrinsic>(Reader))
        Excluded.insert(At.Local);
    }
}

void Attempt::excludeDisturbed(const DominatorTree &Dominators) {
  constexpr int64_t Size = sizeof(void *);
  for (auto &[Key, Uses] : Cells) {
    auto [Local, Offset] = Key;
    auto Overlaps = [Own = Bytes{Offset, Offset + Size}](Bytes Other) {
      return Own.overlaps(Other);
    };
    // If all stores dominate a load, no path leads from an earlier one to it without the latest.
    auto FollowsAll = [&Dominators, &Stores = Uses.Stores](LoadInst *Load) {
      return all_of(Stores, [&](StoreInst *Store) { return Dominators.dominates(Store, Load); });
    };
    if (Offset % Size || any_of(OtherAccesses[Local], Overlaps) ||
        !all_of(make_first_range(Uses.Loads), FollowsAll))
      Excluded.insert(Local);
  }
}

bool Attempt::apply() {
  for (Cell &Uses : make_second_range(Cells))
    for (auto [Load, Store] : Uses.Loads) {
      Load->replaceAllUsesWith(Store->getValueOperand());
      Load->eraseFromParent();
    }
  for (Cell &Uses : make_second_range(Cells))
    for (StoreInst *Store : Uses.Stores)
      Store->eraseFromParent();
  return !Cells.empty();
}

bool forwardLocalPointers(Function &F) {
  constexpr int MostAttempts = 16;
  SmallPtrSet<AllocaInst *, 8> Excluded;
  for (int Round = 0; Round < MostAttempts; ++Round) {
    size_t Before = Excluded.size();
    if (Attempt Next(F, Excluded); Excluded.size() == Before)
      return Next.apply();
  }
  return false;
}

} // namespace pcc
