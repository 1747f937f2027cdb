#include "Buffers.h"
#include "Cleanup.h"
#include "Extents.h"
#include "Reductions.h"

#include "llvm/ADT/PostOrderIterator.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/IntrinsicInst.h"

using namespace llvm;

namespace pcc {

static constexpr Int LargestBuffer = power(28);

/// The variable that a thread must have its own of, to reach other memory from this base.
static std::optional<Buffer> holderOf(Expr Base) {
  if (Base->Kind == Op::Address)
    return Buffer{&variableAt(Base), std::nullopt};
  if (Base->Kind != Op::Load)
    return std::nullopt;
  Int Offset = constantTerm(Base->Operands[0]);
  Expr Object = Base->Operands[0] - Offset;
  if (Object->Kind == Op::Address) {
    const Variable &V = variableAt(Object);
    if (V.IsReference)
      return Buffer{&V, std::nullopt};
    return V.Size && *V.Size <= LargestCopiedVariable ? std::optional(Buffer{&V, Offset})
                                                      : std::nullopt;
  }
  if (Object->Kind != Op::Load || Object->Operands[0]->Kind != Op::Address)
    return std::nullopt;
  const Variable &V = variableAt(Object->Operands[0]);
  return V.IsReference && V.ReferentSize && V.ReferentSize <= LargestCopiedVariable
             ? std::optional(Buffer{&V, Offset})
             : std::nullopt;
}

/// Whether the iteration itself makes this pointer from the variable, and so would from a copy.
static bool isMadeFrom(Inquiry &Q, const Value *Pointer, const Variable &Holder) {
  SmallSetVector<const Value *, 8> Chain;
  Chain.insert(Pointer);
  for (unsigned Index = 0; Index < Chain.size(); ++Index) {
    const Value *V = Chain[Index];
    const auto *I = dyn_cast<Instruction>(V);
    if (I && (!Q.Where.loop().contains(I) ||
              (isa<PHINode>(I) && I->getParent() == Q.Where.loop().getHeader())))
      return false;
    if (const auto *Merge = dyn_cast<PHINode>(V))
      Chain.insert(Merge->value_op_begin(), Merge->value_op_end());
    else if (isa<GEPOperator, LoadInst>(V))
      Chain.insert(cast<User>(V)->getOperand(0));
    else if (V != Holder.StandIn)
      return false;
  }
  return true;
}

/// Whether a load from the holder finds in its copy what it would in the original.
static bool staysPut(Inquiry &Q, LoadInst &Load, const Buffer &Plan) {
  Symbol Address = Q.Values.symbol(Load.getPointerOperand());
  Expr Offset = Address.Value - Address.Base;
  // A reference may be to part of a larger object, of which only that part is copied.
  if (Plan.Of->IsReference && allOf({le(0, Offset), lt(Offset, Plan.Of->ReferentSize)}) != 1)
    return false;
  // A vector's three pointers move together.
  return !Load.getType()->isPointerTy() ||
         !is_contained({Expr(-16), Expr(-8), Expr(8), Expr(16)}, Offset - *Plan.PointerOffset);
}

/// Whether the loop would notice that the memory had moved, or changes the rest of its holder.
static bool noticesMove(Inquiry &Q, const Group &G, const Buffer &Plan) {
  auto IsOurs = [&](Value *V) {
    if (!V->getType()->isPointerTy())
      return false;
    bool Found = false;
    walk(Q.Values.symbol(V).Base, [&](Expr Part) {
      Found |= Part == G.Base;
      return Part->Kind != Op::Load;
    });
    return Found;
  };
  auto IsInHolder = [&](Value *V) {
    if (!Plan.PointerOffset || !V->getType()->isPointerTy())
      return false;
    Expr Cell = G.Base->Operands[0];
    return Q.Values.symbol(V).Base == Cell - constantTerm(Cell);
  };
  for (Instruction &I : instructions(Q.Where.function())) {
    if (!Q.Where.loop().contains(&I) || isa<GetElementPtrInst, PHINode>(I))
      continue;
    if (auto *Load = dyn_cast<LoadInst>(&I)) {
      if (IsInHolder(Load->getPointerOperand()) && !staysPut(Q, *Load, Plan))
        return true;
    } else if (auto *Store = dyn_cast<StoreInst>(&I)) {
      if (IsOurs(Store->getValueOperand()) || any_of(I.operands(), IsInHolder))
        return true;
    } else if (isa<ICmpInst>(I)) {
      auto IsSurelyOurs = [&](Value *V) { return Q.Values.symbol(V).Base == G.Base; };
      if ((any_of(I.operands(), IsOurs) && !all_of(I.operands(), IsSurelyOurs)) ||
          any_of(I.operands(), IsInHolder))
        return true;
    } else if (const Slot *S =
                   find_if(Q.Where.slots(), [&](const Slot &S) { return S.Leaving == &I; });
               S != Q.Where.slots().end()) {
      if (S->Of == Plan.Of || (IsOurs(S->next()) && Q.Where.isReadAfter(*S->Of)))
        return true;
    } else if (any_of(I.operands(), IsInHolder) ||
               (!isa<MemIntrinsic>(I) && any_of(I.operands(), IsOurs))) {
      return true;
    }
  }
  return false;
}

/// Follows a loaded cell to the store that puts it back with something folded in.
static const Access *updateOf(const Group &G, const Access &Read, Buffer &Plan) {
  auto *Load = dyn_cast<LoadInst>(Read.At);
  if (!Load || (Plan.Element && Plan.Element != Load->getType()))
    return nullptr;
  Plan.Element = Load->getType();
  Instruction *Link = Load;
  while (Link->hasOneUse() && !isa<StoreInst>(Link->user_back())) {
    Instruction *Next = Link->user_back();
    std::optional<StringRef> Found = accumulation(*Next, Link, Plan.Element->getScalarSizeInBits());
    if (!Found || (!Found->empty() && !Plan.Combiner.empty() && *Found != Plan.Combiner))
      return nullptr;
    if (!Found->empty())
      Plan.Combiner = *Found;
    Link = Next;
  }
  // Accesses are in program order, so nothing else touches the array in between.
  const Access *Write = &Read + 1;
  return Link->hasOneUse() && Write != std::to_address(G.Accesses.end()) &&
                 Write->At == Link->user_back() && Write->At->getParent() == Load->getParent() &&
                 Write->Offset == Read.Offset && Link->getType() == Plan.Element
             ? Write
             : nullptr;
}

static bool onlyAccumulates(const Group &G, Buffer &Plan) {
  for (size_t Index = 0; Index < G.Accesses.size(); Index += 2) {
    const Access &Read = G.Accesses[Index];
    if (!updateOf(G, Read, Plan) ||
        any_of(terms(Read.Offset), [&](const Term &T) { return T.Weight % Read.Size->Value; }))
      return false;
  }
  Type *Cell = Plan.Element;
  return !Plan.Combiner.empty() &&
         (Cell->isFloatTy() || Cell->isDoubleTy() ||
          (Cell->isIntegerTy() && isPowerOf2_32(Cell->getIntegerBitWidth()) &&
           Cell->getIntegerBitWidth() <= 64));
}

namespace {

/// Proves that bytes are written, in the same iteration or in the last one.
class Coverage {
public:
  Coverage(Inquiry &Q, const Group &G, const Subscripts &Layout) : Q(Q), G(G), Layout(Layout) {
    for (BasicBlock *Block : ReversePostOrderTraversal(&Q.Where.function()))
      Order[Block] = Order.size();
    Int Unit = 0;
    for (const Access &A : G.Accesses)
      for (Expr Part : {Layout.of(A.Offset)[0], A.Size})
        Unit = commonDivisor(Unit, contentOf(Part));
    Byte = opaque(this, 1, -Unbounded, Unbounded) * std::max<Int>(Unit, 1);
  }

  /// Whether a write, at a time that `Timely` accepts, covers each byte that A touches.
  bool covers(const Access &A, function_ref<Expr(const Access &)> Timely) {
    SmallVector<Expr> Wanted = Layout.of(A.Offset), Excuses;
    for (const Access &W : G.Accesses) {
      SmallVector<Expr> Given = to_vector(map_range(Layout.of(W.Offset), prime));
      if (!W.Writes || lt(Given[0], Wanted[0] + A.Size) == 0 ||
          lt(Wanted[0], Given[0] + prime(W.Size)) == 0 || !all_of(Given, isAffine) ||
          !isAffine(W.Size))
        continue;
      Expr Sure = without(W.Domain, [](Expr Test) { return !isAffine(Test); }, false);
      SmallVector<Expr> Tests{prime(Sure), Timely(W), le(Given[0], Byte),
                              lt(Byte, Given[0] + prime(W.Size))};
      for (auto [X, Y] : drop_begin(zip(Wanted, Given)))
        Tests.push_back(eq(X, Y));
      if (Expr Excuse = allOf(Tests); Excuse != 0 && !is_contained(Excuses, Excuse))
        Excuses.push_back(Excuse);
    }
    Expr Domain = relevantTo(A.Offset, A.Domain);
    Expr Touched = allOf({Domain, le(Wanted[0], Byte), lt(Byte, Wanted[0] + A.Size)});
    Expr Guard = negate(Q.Solve.wheneverUnless(Touched, Excuses));
    constexpr Int LongLoop = 16;
    if (Guard != 1 && !Q.worthGuarding(Guard, LongLoop, Domain))
      return false;
    Guards.push_back(Guard);
    return true;
  }

  /// That a primed instance of W runs before an instance of R, in the same outermost iteration.
  Expr earlier(const Access &W, const Access &R) const {
    const Loop *Common = Q.Where.loops().getLoopFor(W.At->getParent());
    while (!Common->contains(R.At))
      Common = Common->getParentLoop();
    auto Rank = [&](const Access &A) {
      const BasicBlock *Block = A.At->getParent();
      for (const Loop *L = Q.Where.loops().getLoopFor(Block); L != Common; L = L->getParentLoop())
        Block = L->getHeader();
      return Order.lookup(Block);
    };
    Expr Result =
        W.At->getParent() == R.At->getParent() ? W.At->comesBefore(R.At) : Rank(W) < Rank(R);
    for (unsigned Depth = depthOf(*Common); Depth; --Depth)
      Result = anyOf({lt(counter(Depth + Primed), counter(Depth)),
                      allOf({eq(counter(Depth + Primed), counter(Depth)), Result})});
    return allOf({eq(counter(Primed), counter(0)), Result});
  }

  bool isNeverWritten(const Access &R) {
    return none_of(G.Merged, [&](const Access &W) {
      return W.Writes && Q.Solve.possible(allOf({relevantTo(R.Offset, R.Domain),
                                                 prime(relevantTo(W.Offset, W.Domain)),
                                                 anyOf({Layout.meet(R, W), Layout.stray(R, W)})}));
    });
  }

  SmallVector<Expr> Guards;

private:
  Inquiry &Q;
  const Group &G;
  const Subscripts &Layout;
  DenseMap<const BasicBlock *, unsigned> Order;
  Expr Byte;
};

} // namespace

static bool isScratch(Inquiry &Q, const Group &G, Buffer &Plan, Coverage &Written) {
  bool OwnStorage = G.Base->Kind == Op::Address && Plan.Of->Size;
  for (const Access &R : G.Accesses) {
    auto Repeats = [&](const Access &W) {
      return W.Writes && W.Offset == R.Offset && le(R.Size, W.Size) == 1 && W.At != R.At &&
             Q.Where.dominators().dominates(W.At, R.At) &&
             Q.Where.loops().getLoopFor(W.At->getParent())->contains(R.At) &&
             W.Domain == Q.Values.instances(W.At->getParent());
    };
    if (R.Writes || any_of(G.Accesses, Repeats) ||
        Written.covers(R, [&](const Access &W) { return Written.earlier(W, R); }))
      continue;
    if (!OwnStorage || !Written.isNeverWritten(R))
      return false;
    Plan.CopyIn = true;
  }
  // When a guard fails at a later entry, the loop itself reads what this one leaves.
  if (G.Base->Kind == Op::Address && !Q.Where.isReadAfter(*Plan.Of) && !Plan.CopyIn &&
      allOf(Written.Guards) == 1 && Q.Values.assumptions().empty())
    return true;
  Expr Last = eq(counter(Primed), Q.Values.outermost().Trips - 1);
  return all_of(G.Merged, [&](const Access &W) {
    return !W.Writes || Written.covers(W, [&](const Access &) { return Last; });
  });
}

bool giveEachThreadACopy(Inquiry &Q, const Group &G, const Subscripts &Layout) {
  std::optional<Buffer> Holder = holderOf(G.Base);
  if (any_of(G.Accesses, [](const Access &A) { return !A.At; }))
    return false;
  Buffer Plan = Holder.value_or(Buffer{nullptr, std::nullopt});
  Coverage Written(Q, G, Layout);
  if (onlyAccumulates(G, Plan)) {
    if (Plan.Element->isFloatingPointTy() && !Q.ReorderFloats) {
      // Different cells in each iteration would need no reordering, and an inspector can tell.
      if (any_of(G.Merged,
                 [](const Access &A) { return A.Offset->Irregular && !A.Offset->Hidden; }))
        return false;
      throw Obstacle("ordered-reduction", G.name(), G.culprit().At);
    }
  } else if (!Holder || !isScratch(Q, G, Plan = *Holder, Written)) {
    return false;
  }

  if (!Holder || Plan.Of->isThis() || Plan.Of->Name.empty() ||
      any_of(Q.Result.Buffers, [&](const Buffer &Other) { return Other.Of == Plan.Of; }))
    return false;
  if (Q.Where.calleeNames(*Plan.Of))
    throw Obstacle("shared-with-callee", Plan.Of->Name, G.culprit().At);
  if (!all_of(G.Accesses, [&](const Access &A) { return isMadeFrom(Q, A.Pointer, *Plan.Of); }) ||
      noticesMove(Q, G, Plan))
    return false;
  std::optional<Span> Extent = extentOf(Q, G);
  if (!Extent || (Extent->High - Extent->Low)->Low > LargestBuffer)
    return false;
  Plan.Low = Extent->Low;
  Plan.High = Extent->High;
  Q.require(le(Plan.High - Plan.Low, LargestBuffer));
  if (needsScan(*Extent) && !Q.Result.IfCostly)
    Q.Result.IfCostly = between("costly-guard", G, G.culprit(), G.Accesses[0]);
  for (Expr Guard : Written.Guards)
    Q.require(Guard);
  Q.Result.Buffers.push_back(Plan);
  return true;
}

} // namespace pcc
