#include "Legality/Memory/Accesses.h"
#include "Legality/Diagnosis/Diagnosis.h"

using namespace llvm;

namespace pcc {

bool Access::isLoan() const {
  const auto *Call = dyn_cast_or_null<CallBase>(At);
  return Call && isOpenCall(*Call) && !visibleCallee(*Call);
}

bool Group::writes() const { return culprit().Writes; }

bool Group::isTrusted() const {
  return any_of(Accesses, [](const Access &A) { return A.Trusted; });
}

const Access &Group::culprit() const {
  auto Write = find_if(Accesses, [](const Access &A) { return A.Writes; });
  return Write == Accesses.end() ? Accesses.front() : *Write;
}

StringRef Group::name() const {
  // The pointer is the operand that is not scaled, and the deepest such.
  for (Expr Part = Base;;) {
    if (Part->Kind == Op::Address)
      return variableAt(Part).Name;
    Expr Next = Part->Kind == Op::Load ? Part->Operands[0] : Expr();
    if (Part->Kind == Op::Sum)
      for (const Term &T : terms(Part))
        if (T.Weight == 1 && !Next && (T.Atom->Kind == Op::Address || T.Atom->Kind == Op::Load))
          Next = T.Atom;
    if (!(Part = Next))
      return "";
  }
}

Obstacle between(Reason Code, const Group &G, const Access &A, const Access &B) {
  Obstacle Why(Code, G.name());
  Why.addPlace(A.Place);
  Why.addPlace(B.Place);
  return Why;
}

Expr followsNoNull(LoopContext &Q, Expr E) {
  if (!Q.Where.assertsPointers())
    return 1;
  SmallVector<Expr> Pointers;
  walk(E, [&](Expr Part) {
    if (Part->Kind == Op::Load && !Q.Values.readersOf(Part).empty())
      if (Expr Base = Q.Values.symbol(Q.Values.readersOf(Part)[0]->getPointerOperand()).Base;
          Base->Kind == Op::Load)
        Pointers.push_back(Base);
    return true;
  });
  stable_sort(Pointers, [](Expr A, Expr B) { return A->LoadDepth < B->LoadDepth; });
  return allOf(to_vector(map_range(Pointers, [](Expr Base) { return negate(eq(Base, 0)); })));
}

static bool isPrivate(const Value *Pointer) {
  SmallVector<const Value *> Objects;
  getUnderlyingObjects(Pointer, Objects, nullptr, /*MaxLookup=*/0);
  return all_of(Objects, IsaPred<AllocaInst>);
}

/// A choice between two pointers, or an invariant one between subscripts that are not affine.
static Expr choiceIn(Expr Base, Expr Offset) {
  if (Base->Kind == Op::Select)
    return Base;
  SmallVector<Expr> Choices;
  for (const Term &T : terms(Offset))
    if (T.Atom->Kind == Op::Select && !T.Atom->Operands[0]->Varies && !isAffine(T.Atom))
      Choices.push_back(T.Atom);
  // Each doubles the accesses.
  return Choices.size() == 1 ? Choices[0] : Expr();
}

static void file(std::vector<Group> &Groups, Expr Base, Access A) {
  if (Expr Choice = choiceIn(Base, A.Offset)) {
    Expr Test = Choice->Operands[0];
    for (unsigned Arm : {1, 2}) {
      Access Part = A;
      Part.Domain = allOf({A.Domain, Arm == 1 ? Test : negate(Test)});
      Part.Offset = rewrite(A.Offset, [&](Expr E) {
        // A load keeps its address, since that is how a guard finds out when the loop makes it.
        if (E->Kind == Op::Load)
          return E;
        return E->Kind == Op::Select && E->Operands[0] == Test ? E->Operands[Arm] : Expr();
      });
      file(Groups, Choice == Base ? Base->Operands[Arm] : Base, Part);
    }
    return;
  }
  if (A.Domain == 0 || (Base->Kind == Op::Address && variableAt(Base).StandIn->isConstant()) ||
      (Base->Kind == Op::Opaque && isa<AllocaInst>(static_cast<const Value *>(Base->Tag))))
    return;
  auto Home = find_if(Groups, [&](const Group &G) { return G.Base == Base; });
  (Home == Groups.end() ? Groups.emplace_back(Base) : *Home).Accesses.push_back(A);
}

std::vector<Access> merged(ArrayRef<Access> Accesses) {
  std::map<std::tuple<bool, bool, bool, Expr, Expr, Expr>, std::multimap<Int, const Access *>>
      Families;
  for (const Access &A : Accesses)
    Families[{!A.Writes, A.Trusted, !A.At, A.Domain, A.Offset - constantTerm(A.Offset),
              A.Size->isConstant() ? Expr(0) : A.Size}]
        .emplace(constantTerm(A.Offset), &A);
  std::vector<Access> Result;
  for (const auto &Family : make_second_range(Families)) {
    size_t First = Result.size();
    for (const Access *A : make_second_range(Family)) {
      Access *Last = Result.size() == First ? nullptr : &Result.back();
      if (Last && le(A->Offset, Last->Offset + Last->Size) == 1)
        Last->Size = maximum({Last->Size, A->Offset + A->Size - Last->Offset});
      else
        Result.push_back(*A);
    }
  }
  return Result;
}

std::vector<Group> collectAccesses(LoopContext &Q) {
  std::vector<Group> Groups;
  bool PassesOverCalls = !Q.Where.program().findings().Obstacles.empty();
  for (BasicBlock *Block : ReversePostOrderTraversal(&Q.Where.function()))
    for (Instruction &I : *Block) {
      if (!Q.Where.loop().contains(Block))
        break;
      for (const Touch &T : Q.Where.program().callees().behaviour(I).Touches) {
        if (T.Pointer &&
            (isPrivate(T.Pointer) || (PassesOverCalls && comesFromUnseenCall(T.Pointer))))
          continue;
        Expr Anywhere = Q.Values.unknown(&I, Block, leastOf(64, true), greatestOf(64, true) - 1);
        Symbol Address =
            T.Pointer ? Q.Values.symbol(T.Pointer) : Symbol{Anywhere, true, false, Anywhere};
        file(Groups, Address.Base,
             {&I, T.Pointer, T.Bytes ? Address.Value - Address.Base : Anywhere,
              T.Bytes ? Q.Values.number(T.Bytes, true, Block, true) : 1, Q.Values.instances(Block),
              T.Writes, false, I.getDebugLoc()});
      }
    }
  for (const Slot &S : Q.Where.slots())
    if (S.Of->Escapes)
      file(Groups, address(S.Of, false),
           {nullptr, nullptr, S.Offset, S.Size, 1, true, false, S.FirstWrite});

  // A container that the iteration has just made seems to be used through its null pointers.
  if (Q.isOptimistic())
    std::erase_if(Groups, [](const Group &G) { return G.Base == 0; });
  for (Group &G : Groups) {
    for (Access &A : G.Accesses)
      A.Trusted = Q.Values.trustedLoads().contains(dyn_cast_or_null<LoadInst>(A.At));
    G.Merged = merged(G.Accesses);
  }
  return Groups;
}

} // namespace pcc
