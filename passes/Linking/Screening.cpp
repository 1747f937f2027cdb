#include "Linking/Screening.h"
#include "Linking/Inputs.h"
#include "Records/Waiting.h"

#include "llvm/ADT/SmallVectorExtras.h"
#include "llvm/Analysis/CFG.h"

using namespace llvm;

namespace pcc::linking {

constexpr unsigned SharedBit = 63;
constexpr uint64_t Shared = uint64_t(1) << SharedBit;

static bool isDeclaredIn(const AllocaInst &Variable, const Loop &L) {
  return any_of(Variable.users(), [&](const User *U) {
    return isa<LifetimeIntrinsic>(U) && L.contains(cast<Instruction>(U));
  });
}

/// Where loads and constant offsets lead from. A variable index may be the iteration's own.
static uint64_t rootsOf(const Value *Pointer, const Loop *Within) {
  constexpr int MostSteps = 16;
  for (int Step = 0; Step < MostSteps && Pointer->getType()->isPointerTy(); ++Step) {
    Pointer = Pointer->stripInBoundsConstantOffsets();
    if (const auto *Variable = dyn_cast<AllocaInst>(Pointer))
      return Within && !isDeclaredIn(*Variable, *Within) ? Shared : 0;
    if (isa<GlobalVariable>(Pointer) || (Within && Within->isLoopInvariant(Pointer)))
      return isa<ConstantData>(Pointer) ? 0 : Shared;
    if (const auto *Parameter = dyn_cast<Argument>(Pointer))
      return Parameter->getArgNo() < SharedBit ? uint64_t(1) << Parameter->getArgNo() : 0;
    if (!isa<LoadInst>(Pointer))
      break;
    Pointer = cast<LoadInst>(Pointer)->getPointerOperand();
  }
  return 0;
}

void Screener::add(Profile &To, BasicBlock &Block, const Loop *Within) {
  if (Block.isEHPad() || isa<UnreachableInst>(Block.getTerminator()))
    return;
  for (Instruction &I : Block) {
    ++To.Size;
    To.Arithmetic += I.getType()->isFPOrFPVectorTy() && isa<CallBase, BinaryOperator>(I);
    if (auto *Store = dyn_cast<StoreInst>(&I);
        Store && Store->getValueOperand()->getType()->isPointerTy())
      To.Updates.push_back(rootsOf(Store->getPointerOperand(), Within));
    if (auto *Call = dyn_cast<CallBase>(&I); Call && !isa<IntrinsicInst>(Call))
      To.Calls.emplace_back(
          Call, map_to_vector(Call->args(), [&](Value *V) { return rootsOf(V, Within); }));
  }
}

const Screener::Profile &Screener::profileOf(Function &F) {
  auto [Known, IsNew] = Profiles.try_emplace(&F);
  if (IsNew) {
    orThrow(F.materialize());
    for (BasicBlock &Block : F)
      add(Known->second, Block, nullptr);
    SmallVector<std::pair<const BasicBlock *, const BasicBlock *>> Back;
    FindFunctionBackedges(F, Back);
    Known->second.HasLoop = !Back.empty();
  }
  return Known->second;
}

/// As an interpreter, a parser or a collector is. A few containers need far fewer updates.
bool Screener::Totals::isMachinery() const {
  constexpr unsigned MostUpdates = 32;
  return Updates > MostUpdates + Arithmetic;
}

std::optional<Reason> Screener::Totals::obstacle() const {
  constexpr unsigned LeastSizePerUpdate = 100;
  // Such a loop seldom has both long iterations and many of them.
  bool IsLight = !Arithmetic && !(HasLoop && IsCounted);
  if (isMachinery() || (IsLight && Size < LeastSizePerUpdate * Updates))
    return Reason::MostlyOrdered;
  if (IsLight && !HasLoop && !IsCounted && Size < LeastSizePerUpdate)
    return Reason::CheapIterations;
  return std::nullopt;
}

/// Whether it tests a variable that each iteration steps. Unoptimised code does not show that.
static bool isCounted(const Loop &L) {
  auto IsTested = [&](const Value *Counter) {
    return any_of(Counter->users(), [&](const User *U) {
      return isa<ICmpInst>(U) && L.contains(cast<Instruction>(U));
    });
  };
  return L.getHeader()->getParent()->hasOptNone() ||
         any_of(L.getHeader()->phis(), [&](const PHINode &Counter) {
           return any_of(Counter.incoming_values(), [&](const Value *Next) {
             return isa<BinaryOperator, GetElementPtrInst>(Next) &&
                    is_contained(cast<User>(Next)->operands(), &Counter) &&
                    (IsTested(Next) || IsTested(&Counter));
           });
         });
}

static SmallVector<Function *> calleesOf(CallBase &Call, ordered::Definitions &Bodies) {
  if (Call.isIndirectCall())
    return Bodies.pointeesFor(Call);
  Function *Body = Bodies.elsewhere(Call);
  Body = Body ? Body : dyn_cast<Function>(Call.getCalledOperand()->stripPointerCastsAndAliases());
  return Body ? SmallVector<Function *>{Body} : SmallVector<Function *>();
}

/// The nearest callees come first, and each counts once, with the arguments of its first call.
Screener::Totals Screener::totalsOf(const Loop &L, ordered::Definitions &Bodies) {
  Profile Own;
  for (BasicBlock *Block : L.blocks())
    add(Own, *Block, &L);
  Totals Sum{.HasLoop = !L.isInnermost(), .IsCounted = isCounted(L)};
  SmallPtrSet<const Function *, 32> Seen;
  std::deque<std::pair<const Profile *, Roots>> Pending{{&Own, Shared}};
  for (; !Pending.empty() && !(Sum.IsForeign && Sum.isMachinery()); Pending.pop_front()) {
    auto [Next, Given] = Pending.front();
    Sum.Size += Next->Size;
    Sum.Arithmetic += Next->Arithmetic;
    Sum.Updates += count_if(Next->Updates, [&](Roots Each) { return Each & Given; });
    Sum.HasLoop |= Next->HasLoop;
    for (const auto &[Call, Arguments] : Next->Calls) {
      Roots Passed = Shared;
      for (auto [Index, Each] : enumerate(ArrayRef(Arguments).take_front(SharedBit)))
        Passed |= Roots(bool(Each & Given)) << Index;
      for (Function *Callee : calleesOf(*Call, Bodies)) {
        // Recursion is a loop, and a library function that takes a callback has one.
        Sum.HasLoop |= Callee == Call->getFunction() || any_of(Call->args(), IsaPred<Function>);
        if (Callee->isDeclaration() || !Seen.insert(Callee).second)
          continue;
        Sum.IsForeign |= Bodies.isForeign(*Callee);
        Pending.emplace_back(&profileOf(*Callee), Passed);
      }
    }
  }
  return Sum;
}

std::map<LineAndColumn, std::pair<const DILocation *, std::optional<Reason>>>
Screener::screen(Module &Home, const std::set<LineAndColumn> &Waiting,
                 ordered::OtherFiles &Others) {
  orThrow(Home.materializeAll());
  ordered::Definitions Bodies(Home, &Others);
  std::map<LineAndColumn, std::pair<const DILocation *, std::optional<Reason>>> Found;
  forEachLoopAmong(Home, Waiting, [&](const Loop &L, const DILocation &Start) {
    Totals Sum = totalsOf(L, Bodies);
    LineAndColumn Place(Start.getLine(), Start.getColumn());
    // One promising copy of a loop is enough.
    if (Sum.IsForeign && !(Found.contains(Place) && Sum.obstacle()))
      Found[Place] = {&Start, Sum.obstacle()};
  });
  return Found;
}

} // namespace pcc::linking
