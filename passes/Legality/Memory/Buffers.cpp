#include "Effects/Cleanup.h"
#include "Legality/Memory/Memory.h"
#include "Legality/Memory/Subscripts.h"
#include "Legality/Region/Redirection.h"
#include "Legality/Threading.h"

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
  uint64_t Size = V.IsReference ? V.ReferentSize : V.PointeeSize;
  return Size && Size <= LargestCopiedVariable
             ? std::optional(Buffer{.Of = &V, .PointerOffset = Offset, .InContext = !V.IsReference})
             : std::nullopt;
}

/// Whether the iteration itself makes this pointer from the variable, and so would from a copy.
static bool isMadeFrom(LoopContext &Q, const Value *Pointer, const Variable &Holder) {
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
static bool staysPut(LoopContext &Q, LoadInst &Load, const Buffer &Plan) {
  Symbol Address = Q.Values.symbol(Load.getPointerOperand());
  Expr Offset = Address.Value - Address.Base;
  Int Size = Load.getDataLayout().getTypeStoreSize(Load.getType()).getKnownMinValue();
  // A reference or a pointer may lead to part of a larger object, of which only that is copied.
  if (Int Copied = Plan.InContext ? Plan.Of->PointeeSize : Plan.Of->ReferentSize;
      (Plan.Of->IsReference || Plan.InContext) &&
      allOf({le(0, Offset), le(Offset + Size, Copied)}) != 1)
    return false;
  // As bytes or as an integer, the pointer would show where the copy is.
  if (!Load.getType()->isPointerTy() || !Offset->isConstant())
    return !Q.Solve.possible(
        allOf({relevantTo(Offset, Q.Values.instances(Load.getParent())),
               lt(*Plan.PointerOffset, Offset + Size), lt(Offset, *Plan.PointerOffset + 8)}));
  // Only the one pointer moves, and a vector's others would still lead to the original elements.
  return Offset == *Plan.PointerOffset || !Plan.Of->MayBeVector;
}

/// Whether V is a constant that LLVM has computed from the variable's address, other than a pointer
/// into it.
static bool hidesAddress(Value *V, const Variable &Of) {
  GlobalSet Named;
  collectGlobals(V, Named);
  return Named.contains(Of.StandIn) && getUnderlyingObject(V, /*MaxLookup=*/0) != Of.StandIn;
}

/// Whether the loop would notice that the memory had moved, or changes the rest of its holder.
static bool noticesMove(LoopContext &Q, const Group &G, const Buffer &Plan) {
  auto MayLeadTo = [&](Value *V, Expr Base) {
    if (!V->getType()->isPointerTy())
      return false;
    bool Found = false;
    // The evaluator may lose the base of a pointer that an inner loop advances.
    SmallVector<const Value *> Sources{V};
    getUnderlyingObjects(V, Sources, nullptr, /*MaxLookup=*/0);
    for (const Value *Source : Sources)
      walk(Q.Values.symbol(const_cast<Value *>(Source)).Base, [&](Expr Part) {
        Found |= Part == Base;
        return Part->Kind != Op::Load;
      });
    return Found;
  };
  auto IsOurs = [&](Value *V) { return MayLeadTo(V, G.Base); };
  Expr Holder = Plan.PointerOffset ? G.Base->Operands[0] - *Plan.PointerOffset : Expr();
  auto IsInHolder = [&](Value *V) { return Holder && MayLeadTo(V, Holder); };
  for (Instruction &I : instructions(Q.Where.function())) {
    if (!Q.Where.loop().contains(&I))
      continue;
    if (any_of(I.operands(), [&](Value *V) { return hidesAddress(V, *Plan.Of); }))
      return true;
    // A thread's context pointer has another value, so the loop may only follow it.
    if (Plan.InContext && is_contained(I.operands(), Plan.Of->StandIn) &&
        !(isa<LoadInst>(I) && I.getType()->isPointerTy()))
      return true;
    if (isa<GetElementPtrInst, PHINode>(I))
      continue;
    if (auto *Load = dyn_cast<LoadInst>(&I)) {
      if (Value *From = Load->getPointerOperand();
          IsInHolder(From) && (Q.Values.symbol(From).Base != Holder || !staysPut(Q, *Load, Plan)))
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
      if (S->Of == Plan.Of ||
          ((IsOurs(S->next()) || IsInHolder(S->next())) && Q.Where.isReadAfter(*S->Of)))
        return true;
    } else if (any_of(I.operands(), IsInHolder) ||
               (!isa<MemIntrinsic>(I) && !(Plan.Supposed && isa<CallBase>(I)) &&
                any_of(I.operands(), IsOurs))) {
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

static bool isScratch(LoopContext &Q, const Group &G, Buffer &Plan, Coverage &Written) {
  bool OwnStorage = G.Base->Kind == Op::Address && Plan.Of->Size;
  for (const Access &R : G.Accesses) {
    if (R.Writes || Written.isFilledFor(R))
      continue;
    if (!OwnStorage || !Written.isNeverWritten(R))
      return false;
    Plan.CopyIn = true;
  }
  SmallVector<Expr> Grounds;
  for (const Access &A : G.Accesses)
    Grounds.append({A.Offset, A.Size, Q.Values.domain(A.At->getParent())});
  // When a guard fails at a later entry, the loop itself reads what this one leaves.
  if (G.Base->Kind == Op::Address && !Plan.CopyIn && allOf(Written.Guards) == 1 &&
      mayDropLastValue(Q, *Plan.Of, Grounds))
    return true;
  return all_of(G.Merged, [&](const Access &W) { return !W.Writes || Written.isRewrittenLast(W); });
}

/// Whether the loop and its callees can be given a copy, and would not tell it from the original.
static bool canMove(LoopContext &Q, const Group &G, Buffer &Plan) {
  const Variable &V = *Plan.Of;
  if (V.isThis() || V.Name.empty() || any_of(Q.Result.Buffers, [&](const Buffer &Other) {
        return Other.Of == &V && !(Other.InContext && Plan.InContext);
      }))
    return false;
  // A context is copied whole, so a guard must be able to tell that the loop reads it.
  if (Plan.InContext && (Plan.Element || Q.isOptimistic() || Q.Where.calleeNames(V) ||
                         !Q.Values.reading(G.Base).Exact))
    return false;
  // A copy lies in its page as the original does, and LLVM has folded tests of any alignment.
  if (!Plan.PointerOffset && V.StandIn->getAlign().valueOrOne() > PageBytes)
    return false;
  // Locals reach callees as arguments, and those are made from the copy.
  Plan.Redirected = Q.Where.calleeNames(V) && V.IsGlobal;
  // A callee's copy of a holder has only the pointer in it.
  if (Q.Where.calleeNames(V) &&
      (V.InInitialiser || !V.Size || V.IsReference || (Plan.PointerOffset && V.Size != 8) ||
       !(Q.isOptimistic() || canRedirect(Q.Where, V))))
    throw Obstacle(Reason::SharedWithCallee, V.Name, G.culprit().At);
  return all_of(G.Accesses, [&](const Access &A) { return isMadeFrom(Q, A.Pointer, V); }) &&
         !noticesMove(Q, G, Plan);
}

bool giveEachThreadACopy(LoopContext &Q, const Group &G, const Subscripts &Layout,
                         bool MayBeApart) {
  std::optional<Buffer> Holder = holderOf(G.Base);
  if (any_of(G.Accesses, [](const Access &A) { return !A.At; }))
    return false;
  Buffer Plan = Holder.value_or(Buffer{nullptr, std::nullopt});
  Coverage Written(Q, G, Layout);
  if (onlyAccumulates(G, Plan)) {
    if (Plan.Element->isFloatingPointTy() && !Q.ReorderFloats) {
      // Different cells in each iteration would need no reordering, and an inspector can tell.
      if (MayBeApart || any_of(G.Merged, [&](const Access &A) {
            bool MayDiffer =
                A.Offset->Irregular || ((A.Offset->Varies & 1) && !Layout.isRegular(A));
            return MayDiffer && (!A.Offset->Hidden || Q.isOptimistic());
          }))
        return false;
      // Strides that the solver cannot follow, as in `b * T * C + h * S`, show no shared cell.
      auto Moves = [](const Access &A) { return (A.Offset->Varies & 1) && !A.Offset->Irregular; };
      if (all_of(G.Merged, Moves) && !isRegular(G)) {
        if (Q.isOptimistic())
          return false;
        throw between(Reason::UnknownSubscript, G, G.culprit(), G.Accesses[0]);
      }
      throw Obstacle(Reason::OrderedReduction, G.name(), G.culprit().At);
    }
  } else if (!Holder || !isScratch(Q, G, Plan = *Holder, Written)) {
    return false;
  }

  if (!Holder || !canMove(Q, G, Plan))
    return false;
  std::optional<Span> Extent = extentOf(Q, G);
  if (!Extent || (Extent->High - Extent->Low)->Low > LargestBuffer)
    return false;
  if (Plan.InContext)
    Q.require(Q.Values.reading(G.Base).Possibly);
  Plan.Low = Extent->Low;
  Plan.High = Extent->High;
  Q.require(le(Plan.High - Plan.Low, LargestBuffer));
  if (needsScan(*Extent) && !Q.Result.IfCostly)
    Q.Result.IfCostly = between(Reason::CostlyGuard, G, G.culprit(), G.Accesses[0]);
  for (Expr Guard : Written.Guards)
    Q.require(Guard);
  append_range(Q.CoverageGuards, Written.Guards);
  Q.Result.Buffers.push_back(Plan);
  return true;
}

/// Throws unless each iteration may fill what it reads. Cells with fixed places are scalars in all
/// but name, so for them it takes a proof, and one that the last iteration writes them.
static void refuseShownFlow(LoopContext &Q, const Group &G, const Subscripts &Layout,
                            Coverage &Written) {
  auto IsFixed = [](const Access &A) { return A.Offset->isConstant() && A.Size->isConstant(); };
  for (const Access &A : G.Accesses) {
    bool IsScalar = IsFixed(A) && all_of(G.Merged, [&](const Access &W) {
                      return !W.Writes || IsFixed(W) || !Written.mayOverlap(A, W);
                    });
    if (A.Writes) {
      if (IsScalar && Q.Where.isReadAfter(variableAt(G.Base)) && !Written.isRewrittenLast(A))
        throw Obstacle(Reason::LastValue, G.name(), A.At);
      continue;
    }
    if (!Layout.isRegular(A))
      continue;
    auto Source = find_if(G.Merged, [&](const Access &W) {
      return W.Writes && Layout.isRegular(W) && Written.mayOverlap(A, W);
    });
    if (Source != G.Merged.end() &&
        !(IsScalar ? Written.isFilledFor(A) : Written.mayBeFilledFor(A)))
      throw between(Reason::CarriedDependence, G, *Source, A);
  }
}

bool supposeScratch(LoopContext &Q, const Group &G, const Subscripts &Layout,
                    const std::optional<Obstacle> &Shown) {
  const Variable *V = G.Base->Kind == Op::Address ? &variableAt(G.Base) : nullptr;
  bool IsLent = any_of(G.Accesses, [](const Access &A) { return A.isLoan(); });
  if (!V || !V->Size || *V->Size > LargestBuffer || V->IsReference || (IsLent && G.isTrusted()) ||
      any_of(G.Accesses, [](const Access &A) { return !A.At; }))
    return false;
  Buffer Plan{.Of = V,
              .PointerOffset = {},
              .Low = 0,
              .High = *V->Size,
              .CopyIn = true,
              .Supposed = true,
              .Shown = Shown};
  if (V->InInitialiser || !canMove(Q, G, Plan))
    return false;
  // Without a dependence to remove, the iterations may yet have their own elements.
  if (Shown) {
    Coverage Written(Q, G, Layout);
    refuseShownFlow(Q, G, Layout, Written);
    for (Expr Guard : Written.Guards)
      Q.require(Guard);
  }
  Q.Result.Buffers.push_back(Plan);
  return true;
}

} // namespace pcc
