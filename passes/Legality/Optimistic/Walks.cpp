#include "Legality/Memory/Memory.h"

using namespace llvm;

namespace pcc {

static bool mentions(Expr Whole, Expr Wanted) {
  bool Found = false;
  walk(Whole, [&](Expr Part) { return !(Found |= Part == Wanted); });
  return Found;
}

static std::optional<Walk> walkBy(const Region &Where, Solver &Solve, const Slot &S) {
  BasicBlock *Exiting = Where.loop().getExitingBlock();
  auto *Branch = dyn_cast<BranchInst>(Exiting->getTerminator());
  Type *Cell = S.Entering->getType();
  if (!Branch || !(Cell->isPointerTy() || Cell->isIntegerTy(32) || Cell->isIntegerTy(64)))
    return std::nullopt;

  Distrusted Doubts;
  Evaluator Probe(Where, Solve, Doubts);
  Expr Here = load(address(S.Of, false) + S.Offset, S.Size, true);
  Probe.define(S.Entering, {Here, true, false, Cell->isPointerTy() ? Here : Expr()});
  Expr Stays = Probe.condition(Branch->getCondition());
  if (!Where.loop().contains(Branch->getSuccessor(0)))
    Stays = negate(Stays);
  Expr Next = wrap(Probe.symbol(S.next()).Value, 8 * S.Size, true);
  if (!Probe.assumptions().empty() || any_of(std::array{Stays, Next}, [&](Expr E) {
        return E->Varies || E->Hidden || !mentions(E, Here);
      }))
    return std::nullopt;
  const Variable &Length = Where.program().nameless(Type::getInt64Ty(Cell->getContext()));
  return Walk{&S,
              Here,
              Stays,
              Next,
              load(address(&Length, false), 8, true),
              to_vector(Probe.trustedLoads())};
}

std::optional<Walk> findWalk(const Region &Where, Solver &Solve) {
  for (const Slot &S : Where.slots())
    try {
      Solve.forgetAssumptions();
      if (std::optional<Walk> Found = walkBy(Where, Solve, S))
        return Found;
    } catch (const StartAgain &) {
      continue;
    }
  return std::nullopt;
}

void refuseRelinking(LoopContext &Q, ArrayRef<Group> Groups) {
  for (const Group &G : Groups)
    for (const Access &Read : G.Accesses)
      if (is_contained(Q.Walked->Reads, Read.At))
        for (const Access &Write : G.Accesses)
          if (Write.Writes && !Write.isLoan() &&
              allOf({lt(Read.Offset, Write.Offset + Write.Size),
                     lt(Write.Offset, Read.Offset + Read.Size)}) == 1)
            throw Obstacle(Reason::NotCounted);
}

} // namespace pcc
