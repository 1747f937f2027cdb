#include "Ordered/Slices.h"
#include "Ordered/Output.h"

using namespace llvm;

namespace pcc::ordered {

bool mayTie(const Instruction &I) {
  return isMinOrMax(I) && !I.hasNoSignedZeros() &&
         none_of(cast<CallBase>(I).args(), [](const Value *V) {
           return isa<Constant>(V) && cast<Constant>(V)->isFiniteNonZeroFP();
         });
}

bool Slices::mayFail(Instruction &I) { return setsErrno(I) || isOutput(I); }

static bool mayRaiseFlags(const Instruction &I) {
  auto IsFloat = [](const Value *V) { return V->getType()->isFPOrFPVectorTy(); };
  return isa<BinaryOperator, FCmpInst, CastInst, CallBase>(I) && !isa<BitCastInst>(I) &&
         !I.getType()->isVoidTy() && !isCallTo(I, More) &&
         (IsFloat(&I) || any_of(I.operands(), IsFloat));
}

/// Several addresses often come from one index, so that index is the better thing to log.
bool Slices::isWorthRepeating(const Instruction &I) const {
  if (Own.holds(&I) || Copy.inputAt(&I))
    return true;
  if (Stages.isFree(&I))
    return !isa<LoadInst>(I) && !isAdmission(I);
  auto IsLogged = [&](const Value *V) { return !Stages.isFree(V); };
  // These round nothing, and their operand is often logged anyway.
  if (I.getOpcode() == Instruction::FNeg || isa<InsertElementInst, ShuffleVectorInst>(I))
    return count_if(I.operands(), IsLogged) == 1;
  auto IsPlain = [&](const Value *V) { return V->getType()->isIntOrPtrTy() && !Own.holds(V); };
  if (!IsPlain(&I) || !all_of(I.operands(), IsPlain) || count_if(I.operands(), IsLogged) != 1)
    return false;
  if (isa<GetElementPtrInst, SExtInst, ZExtInst>(I))
    return true;
  // A longer chain is a computation, and no address.
  const auto *Source = cast<Instruction>(*find_if(I.operands(), IsLogged));
  return is_contained({Instruction::Add, Instruction::Or, Instruction::Mul, Instruction::Shl},
                      I.getOpcode()) &&
         !(isa<BinaryOperator>(Source) && any_of(Source->operands(), IsaPred<BinaryOperator>));
}

const SparseLoop *Slices::sparse(const Loop *L) const {
  const auto *Found = Sparse.find(L);
  return Found != Sparse.end() && runs(Found->second.Stage, L->getLoopLatch()->getTerminator())
             ? &Found->second
             : nullptr;
}

/// The loop in which the stage does not see each time that I runs.
SparseLoop *Slices::skipping(int Stage, const Instruction &I) {
  auto *Found = Sparse.find(Known.Loops.getLoopFor(I.getParent()));
  return Found != Sparse.end() && Found->second.Stage == Stage && Found->second.skips(I.getParent())
             ? &Found->second
             : nullptr;
}

void Slices::run(int Stage, Instruction &I) {
  if (runs(Stage, &I))
    return;
  Runs[Stage].set(Needs.numberOf(&I));
  Pending.emplace_back(Stage, &I);
}

void Slices::reach(int Stage, const BasicBlock *Block) {
  for (Instruction *Branch : Needs.controlOf(Block))
    run(Stage, *Branch);
}

void Slices::need(int Stage, Value *V) {
  auto *I = dyn_cast<Instruction>(V);
  if (!I)
    return;
  if (SparseLoop *Around = skipping(Stage, *I); Around && Stages.stageOf(I) != Stage) {
    Around->Needed.insert(I);
    return need(__pcc_middle, I);
  }
  if (Stages.stageOf(I) == Stage || isWorthRepeating(*I))
    return run(Stage, *I);
  Reads[Stage].set(Needs.numberOf(I));
  reach(Stage, I->getParent());
  run(Stages.stageOf(I), *I);
}

void Slices::close() {
  while (!Pending.empty()) {
    auto [Stage, I] = Pending.pop_back_val();
    if (SparseLoop *Around = I->isTerminator() ? skipping(Stage, *I) : nullptr) {
      for (BranchInst *Branch : make_first_range(Around->Ways)) {
        run(Stage, *Branch);
        run(__pcc_middle, *Branch);
      }
    } else {
      for (Value *Operand : I->operands())
        need(Stage, Operand);
    }
    for (Instruction *Branch : Needs.branchesFor(*I))
      run(Stage, *Branch);
    for (Instruction *Write : Needs.writesFor(*I))
      run(Stage, *Write);
  }
}

void Slices::addRoots() {
  for (Instruction *I : Needs.All)
    if (isCallTo(*I, LeaveIf) || Copy.BodyOnly.contains(I) || usesHeap(*I) || mayFail(*I) ||
        generatorOf(*I) || (isa<PHINode>(I) && I->getParent() == Known.top().getHeader()))
      run(Stages.stageOf(I), *I);
  for (const Access &A : Shared.Accesses)
    if (A.Writes)
      run(Stages.stageOf(A.At), *A.At);
  close();
  for (Instruction *I : reverse(Needs.All))
    if (mayRaiseFlags(*I) && !runs(Stages.stageOf(I), I)) {
      Unused.insert(I);
      run(Stages.stageOf(I), *I);
      close();
    }
}

/// Whether the head only counts and reads what never changes, and nothing is left to commit.
bool Slices::leavesAllToBody() const {
  return isEmpty(__pcc_commit) && isEmpty(__pcc_output) && all_of(Needs.All, [&](Instruction *I) {
           return I->getParent()->isEntryBlock() ||
                  !(reads(__pcc_middle, I) || (runs(__pcc_head, I) && isa<LoadInst, StoreInst>(I)));
         });
}

/// The stages move errno out of the way, so the loop could not see it.
static bool namesErrno(const Input &Given) {
  return Given.Inside && isCallTo(*Given.Host, "__errno_location");
}

/// Whether iterations hand the pointer round, as a time step swaps its two grids.
static bool isSwapped(const SCEV *Base, const Loop &Top) {
  const auto *Unknown = dyn_cast<SCEVUnknown>(Base);
  const Value *Next = Unknown ? Unknown->getValue() : nullptr;
  SmallPtrSet<const Value *, 4> Seen;
  while (isa_and_nonnull<PHINode>(Next) && cast<PHINode>(Next)->getParent() == Top.getHeader() &&
         Seen.insert(Next).second)
    Next = cast<PHINode>(Next)->getIncomingValueForBlock(Top.getLoopLatch());
  return Seen.size() > 1 && Seen.contains(Next);
}

Slices::Slices(HotPaths &Paths, const Loop &Source, bool Predicts)
    : Copy(Paths, Source, Predicts), Known(Copy.code()), Own(Copy), Shared(Copy, Known, Own),
      Needs(Copy, Known, Own), Usual(Known), Regular(Regularity::of(Copy, Known, Shared, Needs)),
      Stages(Copy, Known, Shared, Needs, Usual, Regular.has_value()),
      SetsErrno(any_of(instructions(Copy.code()), mayFail)) {
  if (SetsErrno && any_of(Copy.Inputs, namesErrno))
    throw Obstacle(Reason::ThreadLocal, "errno");
  if (any_of(Shared.Accesses,
             [&](const Access &A) { return A.Writes && isSwapped(A.Base, Known.top()); }))
    throw Obstacle(Reason::MostlyOrdered);
  for (const Loop *L : Known.top().getLoopsInPreorder())
    if (std::optional<SparseLoop> Found = asSparse(*L, Known, Own, Stages))
      Sparse.insert({L, std::move(*Found)});
  Runs.fill(Needs.none());
  Reads.fill(Needs.none());
  addRoots();
  for (Instruction *I : Needs.All)
    if (runs(__pcc_output, I) && mayTie(*I))
      throw Obstacle(Reason::ConstantFolding);
  Checks.emplace(Copy, Shared, Stages, Needs, SetsErrno,
                 [&](const Access &A) { return runs(Stages.stageOf(A.At), A.At); });
  for (auto [A, Number] : Checks->Numbers) {
    int Recorder = Checks->All[Number].__stage;
    need(Recorder, A->Pointer);
    if (A->Bytes)
      need(Recorder, A->Bytes);
    reach(Recorder, A->At->getParent());
  }
  close();
  if (Regular && !leavesAllToBody())
    Regular.reset();
  for (Instruction *I : Needs.All)
    for (int Stage : {__pcc_head, __pcc_commit, __pcc_output})
      if (runs(Stage, I) && (Copy.BodyOnly.contains(I) || (usesHeap(*I) && Stage != __pcc_commit)))
        throw Obstacle(Reason::MostlyOrdered);
}

} // namespace pcc::ordered
