#include "Ordered/Estimate.h"

using namespace llvm;

namespace pcc::ordered {

namespace {
struct Load {
  double Serial = 0, Parallel = 0, Added = 0;
};
} // namespace

static DenseMap<const BasicBlock *, Load> loadsOf(const Slices &Loop) {
  constexpr double PerLogAccess = 0.5, PerWindowAccess = 1;
  DenseMap<const BasicBlock *, Load> Loads;
  auto Add = [&](const Instruction &I, int Stage, double Cycles, bool IsAdded) {
    Load &Own = Loads[I.getParent()];
    (Stage == __pcc_middle ? Own.Parallel : Own.Serial) += Cycles;
    Own.Added += IsAdded ? Cycles : 0;
  };
  for (Instruction *I : Loop.Needs.All)
    for (int Stage : seq<int>(__pcc_stages))
      if (Loop.runs(Stage, I)) {
        // The heap alone is no reason for threads, and the program's blocks are freed by one.
        bool IsPutOff = isCallTo(*I, Release) && !Loop.Copy.InArena.contains(I->getOperand(1));
        Add(*I, IsPutOff ? __pcc_commit : Stage, cyclesOf(*I),
            Stage != Loop.Stages.stageOf(I) || (usesHeap(*I) && !Loop.Copy.Publishing.empty()));
      } else if (Loop.reads(Stage, I)) {
        Add(*I, Stage, PerLogAccess, true);
        Add(*I, Loop.Stages.stageOf(I), PerLogAccess, true);
      }
  for (auto &[L, Sparse] : Loop.Sparse)
    for (int Stage : {int(__pcc_middle), Sparse.Stage})
      Add(Sparse.Effects->front(), Stage, PerLogAccess * double(1 + Sparse.Needed.size()), true);
  for (const Access &A : Loop.Shared.Accesses)
    if (Loop.tracks().Windows.contains(&A) && !Loop.Regular)
      Add(*A.At, __pcc_middle, PerWindowAccess, true);
  return Loads;
}

/// Frequencies if what is nearly all serial is rare, and what is nearly all parallel is long.
static Frequencies hopefulFrequencies(Analyses &Known, DenseMap<const BasicBlock *, Load> &Loads) {
  constexpr double Nearly = 8, FewTrips = 2, ManyTrips = 500, SmallChance = 0.01;
  auto Sum = [&](auto &&Blocks) {
    Load All;
    for (const BasicBlock *Block : Blocks) {
      All.Serial += Loads.lookup(Block).Serial;
      All.Parallel += Loads.lookup(Block).Parallel;
    }
    return All;
  };
  auto Trips = [&](const Loop &L, bool IsCounted) {
    Load Inside = Sum(L.blocks());
    bool MayBeShort = !IsCounted || L.getLoopDepth() > 2;
    return Inside.Parallel > Nearly * Inside.Serial                 ? ManyTrips
           : MayBeShort && Inside.Serial > Nearly * Inside.Parallel ? FewTrips
                                                                    : Frequencies::UsualTrips;
  };
  auto Chance = [&](const BasicBlock &Block) {
    SmallVector<BasicBlock *> Below;
    Known.Dominators.getDescendants(const_cast<BasicBlock *>(&Block), Below);
    Load Inside = Sum(Below);
    return Inside.Serial > Nearly * Inside.Parallel ? SmallChance : Frequencies::UsualChance;
  };
  return {Known, {Trips, Chance}};
}

static bool mayOverflow(Slices &Loop) {
  constexpr double BytesPerValue = 8;
  Frequencies Most(Loop.Known, {[](const llvm::Loop &, bool) { return double(__pcc_log_bytes); },
                                [](const BasicBlock &) { return 1.0; }});
  double Values = 0;
  for (Instruction *I : Loop.Needs.All)
    for (int Stage : seq<int>(__pcc_stages))
      Values += Loop.reads(Stage, I) ? Most.of(I->getParent()) : 0;
  for (auto &[L, Sparse] : Loop.Sparse)
    Values += Most.of(Sparse.Effects) * double(Sparse.Needed.size());
  for (const Access &A : Loop.Shared.Accesses)
    Values += Loop.tracks().Windows.contains(&A) ? Most.of(A.At->getParent()) : 0;
  return Values * BytesPerValue > double(__pcc_window_bytes);
}

Estimate::Estimate(Slices &Loop)
    : IsGuessed(Loop.Usual.IsGuessed),
      MayOverflow(mayOverflow(Loop) || Loop.Copy.Flags & __pcc_has_strays) {
  DenseMap<const BasicBlock *, Load> Loads = loadsOf(Loop);
  auto Total = [&](const Frequencies &Runs) {
    Load All;
    for (const BasicBlock *Block : Loop.Known.top().blocks()) {
      Load Own = Loads.lookup(Block);
      All.Serial += Own.Serial * Runs.of(Block);
      All.Parallel += Own.Parallel * Runs.of(Block);
      All.Added += Own.Added * Runs.of(Block);
    }
    return All;
  };
  Load Usual = Total(Loop.Usual), Hoped = Total(hopefulFrequencies(Loop.Known, Loads));
  Cycles = Usual.Serial + Usual.Parallel - Usual.Added;
  // Hope may make the serial part rare, but it must not make up the parallel part.
  constexpr double LeastParallelCycles = 12;
  for (const Load &Each : {Usual, Hoped})
    if (double Whole = Each.Serial + Each.Parallel; Each.Serial < SerialShare * Whole) {
      SerialShare = Each.Serial / Whole;
      Overhead = Each.Added / Whole * (Cycles + Usual.Added);
      if (Each.Parallel - Each.Added < LeastParallelCycles)
        break;
    }
}

/// Whether a few operations lead to V from a read of the group.
static bool comesFrom(const Group &G, const Value *V, unsigned Steps = 4) {
  const auto *I = dyn_cast<Instruction>(V);
  if (!I || I->mayReadFromMemory())
    return any_of(G.Members, [&](const Access *A) { return A->At == I; });
  return Steps && any_of(I->operand_values(),
                         [&](const Value *Operand) { return comesFrom(G, Operand, Steps - 1); });
}

/// Whether each write adds to what the group held, or the like.
static bool accumulates(const Group &G) {
  return all_of(G.Members, [&](const Access *A) {
    const Value *Stored = A->At->getOperand(0);
    return !A->Writes || (isa<StoreInst>(A->At) && !isa<LoadInst>(Stored) && comesFrom(G, Stored));
  });
}

json::Array effectsOf(const Slices &Loop) {
  std::set<StringRef> Effects;
  auto IsSum = [](const User *U) { return isa<FPMathOperator>(U) && !isa<FCmpInst, PHINode>(U); };
  for (Instruction *I : Loop.Needs.All) {
    int Stage = Loop.Stages.stageOf(I);
    if (generatorOf(*I))
      Effects.insert("generator");
    else if (isa<PHINode>(I) && I->getParent() == Loop.Known.top().getHeader() &&
             !Loop.Stages.isFree(I))
      Effects.insert(Stage == __pcc_head                ? "head"
                     : I->getType()->isFPOrFPVectorTy() ? "sum"
                                                        : "carried");
  }
  for (const Access &A : Loop.Shared.Accesses) {
    if (!A.Writes)
      continue;
    Staging::Mode Mode = Loop.Stages.modeOf(A);
    const Group &G = Loop.Shared.Groups[A.Group];
    bool IsLate = isa<Instruction>(A.Pointer) && Loop.Stages.stageOf(A.Pointer) == __pcc_commit;
    auto *Stored = dyn_cast<User>(A.At->getOperand(0));
    Effects.insert(Mode == Staging::HeadState  ? "head"
                   : Mode == Staging::Windowed ? "window"
                   : IsLate                    ? "append"
                   : !G.IsRead                 ? "store"
                   : !A.isCell()               ? (accumulates(G) ? "scatter" : "store")
                   : Stored && IsSum(Stored)   ? "sum"
                                               : "carried");
  }
  if (!Loop.isEmpty(__pcc_output))
    Effects.insert("output");
  if (Loop.Copy.Flags & __pcc_uses_heap)
    Effects.insert("allocation");
  if (!Loop.Copy.Files.empty())
    Effects.insert("other-file");
  if (Loop.Copy.MayComeBack)
    Effects.insert("cold-path");
  // One way out is the loop's regular end.
  if (markersIn(Loop.Copy.code(), LeaveIf).size() > 1 + Loop.Copy.MayComeBack &&
      Loop.isEmpty(__pcc_output))
    Effects.insert("exit");
  json::Array Names;
  for (StringRef Name : Effects)
    Names.push_back(Name);
  return Names;
}

} // namespace pcc::ordered
