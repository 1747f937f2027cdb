#include "Outline.h"

using namespace llvm;

namespace pcc::profile {
namespace {

/// Follows the control flow back from each access to a scalar, to the accesses that it depends on.
class ScalarFlow {
public:
  ScalarFlow(const Outline &Code, AllocaInst &Variable, Instruction *Birth) : Code(Code) {
    for (User *U : Variable.users())
      if (auto *I = cast<Instruction>(U);
          isa<LoadInst, StoreInst>(I) && Code.Dominators.isReachableFromEntry(I->getParent()))
        Accesses[I->getParent()].push_back({I, isa<LoadInst>(I) ? Event::Read : Event::Write});
    Accesses[Birth->getParent()].push_back({Birth, Event::Birth});
    for (auto &[Block, Events] : Accesses)
      sort(Events, [](const Event &Left, const Event &Right) {
        return Left.At == Right.At ? Left.Kind < Right.Kind : Left.At->comesBefore(Right.At);
      });
  }

  /// Returns nothing if that would take too long.
  std::optional<std::vector<ScalarEdge>> edges() {
    constexpr size_t MostSteps = 1 << 20;
    for (BasicBlock *Block : Code.Blocks)
      for (auto [Index, Sink] : enumerate(eventsIn(Block))) {
        if (Sink.Kind != Event::Birth)
          traceBack(Sink, eventsIn(Block).take_front(Index));
        if (Steps > MostSteps)
          return std::nullopt;
      }
    return std::move(Edges);
  }

private:
  struct Event {
    Instruction *At;
    enum { Birth, Read, Write } Kind;
  };

  struct Path {
    BasicBlock *Block;
    unsigned Zone;
    bool HasRead; ///< As at run time, a write depends on the last read, and on one for each loop.
  };

  ArrayRef<Event> eventsIn(BasicBlock *Block) const {
    auto Found = Accesses.find(Block);
    return Found == Accesses.end() ? ArrayRef<Event>() : Found->second;
  }

  /// Returns whether the path goes on past these events.
  bool pass(const Event &Sink, ArrayRef<Event> Events, Path &Along) {
    for (const Event &Source : reverse(Events)) {
      if (Source.Kind == Event::Birth)
        return false;
      bool Writes = Source.Kind == Event::Write;
      auto Kind = !Writes ? PCC_WAR : Sink.Kind == Event::Write ? PCC_WAW : PCC_RAW;
      bool InLoop = Code.loopOf(Source.At->getParent()) || Code.loopOf(Sink.At->getParent());
      if (InLoop && (Writes || !Along.HasRead) && Found.insert({Source.At, Along.Zone}).second)
        Edges.push_back({Source.At, Sink.At, Kind, Along.Zone});
      if (Writes)
        return false;
      Along.HasRead = true;
    }
    return true;
  }

  void traceBack(const Event &Sink, ArrayRef<Event> Before) {
    Found.clear();
    DenseSet<std::tuple<BasicBlock *, unsigned, unsigned>> Seen;
    BasicBlock *Start = Sink.At->getParent();
    SmallVector<Path> Open{{Start, 2 * Code.depthOf(Start), Sink.Kind == Event::Read}};
    if (!pass(Sink, Before, Open.front()))
      return;
    while (!Open.empty()) {
      Path Here = Open.pop_back_val();
      const SourceLoop *L = Code.loopOf(Here.Block);
      for (BasicBlock *From : predecessors(Here.Block)) {
        ++Steps;
        Path Next{From, Here.Zone, Here.HasRead};
        if (L && L->IR->getHeader() == Here.Block)
          Next.Zone = std::min(Here.Zone, 2 * L->Depth - (L->IR->contains(From) ? 1 : 2));
        if (Next.Zone != Here.Zone && Next.Zone % 2 && Sink.Kind == Event::Write)
          Next.HasRead = false;
        if (Seen.insert({From, Next.Zone, Next.HasRead}).second && pass(Sink, eventsIn(From), Next))
          Open.push_back(Next);
      }
    }
  }

  const Outline &Code;
  DenseMap<BasicBlock *, SmallVector<Event, 2>> Accesses;
  DenseSet<std::pair<Instruction *, unsigned>> Found;
  std::vector<ScalarEdge> Edges;
  size_t Steps = 0;
};

} // namespace

/// Whether each loop that may carry a value in the variable does so in any two iterations.
static bool carriesForCertain(const Outline &Code, ArrayRef<ScalarEdge> Edges) {
  DenseSet<std::pair<Instruction *, unsigned>> ReadsFrom;
  for (const ScalarEdge &E : Edges)
    ReadsFrom.insert({E.Sink, E.Zone});
  DenseMap<const SourceLoop *, bool> IsCertain;
  for (const ScalarEdge &E : Edges) {
    if (E.Kind != PCC_RAW || E.Zone % 2 == 0)
      continue;
    const SourceLoop *L = Code.loopOf(E.Sink->getParent());
    while (2 * L->Depth - 1 > E.Zone)
      L = L->Parent;
    IsCertain[L] |= Code.runsOnceIn(*L, *E.Source) && Code.runsOnceIn(*L, *E.Sink) &&
                    !ReadsFrom.contains({E.Sink, E.Zone + 1});
  }
  return all_of(IsCertain, [](const auto &Entry) { return Entry.second; });
}

/// Tells clang's own objects from variables that have no debug information.
static bool isTemporary(const Value &Object) {
  StringRef Name = Object.getName().rtrim("0123456789");
  return Name.contains('.') || Name.contains('-') ||
         is_contained<StringRef>({"", "tmp", "coerce", "retval", "nrvo", "saved_stack"}, Name);
}

static Instruction *beforeAllUses(const Outline &Code, Value &Object) {
  Instruction *First = nullptr;
  for (Use &U : Object.uses()) {
    auto *I = cast<Instruction>(U.getUser());
    if (auto *Merge = dyn_cast<PHINode>(I))
      I = Merge->getIncomingBlock(U)->getTerminator();
    if (Code.Dominators.isReachableFromEntry(I->getParent()))
      First = First ? Code.Dominators.findNearestCommonDominator(First, I) : I;
  }
  return First;
}

static Local describe(const Outline &Code, Value &Object, Instruction *Birth) {
  Local Result;
  Result.Birth = Birth;
  Instruction *FirstUse = beforeAllUses(Code, Object);
  auto Declarations = findDVRDeclares(&Object);
  if (!Declarations.empty()) {
    const DILocalVariable *Variable = Declarations.front()->getVariable();
    Result.Name = Variable->getName();
    Result.Line = Variable->getLine();
    // A jump may pass over a declaration, and a parameter is stored before it is declared.
    Instruction *Declared = Declarations.front()->getMarker()->MarkedInstr;
    if (FirstUse && (Declared == FirstUse || Code.Dominators.dominates(Declared, FirstUse)))
      Result.Birth = Declared;
  } else if (!isTemporary(Object)) {
    Result.Name = Object.getName();
  } else if (FirstUse && isa<AllocaInst>(Object) && cast<AllocaInst>(Object).isStaticAlloca()) {
    Result.Birth = FirstUse;
  }
  // The function's first hook follows its allocations.
  while (isa<AllocaInst>(Result.Birth))
    Result.Birth = Result.Birth->getNextNode();

  auto *Slot = dyn_cast<AllocaInst>(&Object);
  if (!FirstUse) {
    Result.InShadow = false;
  } else if (Slot && Slot->isStaticAlloca() && isAllocaPromotable(Slot)) {
    if (Result.Name.empty() || Code.Loops.empty()) {
      Result.InShadow = false;
    } else if (auto Edges = ScalarFlow(Code, *Slot, Result.Birth).edges();
               Edges && carriesForCertain(Code, *Edges)) {
      Result.InShadow = false;
      Result.Edges = std::move(*Edges);
    }
  }
  return Result;
}

Locals findLocals(const Outline &Code) {
  Locals Found;
  for (Argument &Parameter : Code.F.args())
    if (Parameter.hasByValAttr())
      Found[&Parameter] =
          describe(Code, Parameter, &*Code.F.getEntryBlock().getFirstNonPHIOrDbgOrAlloca());
  for (BasicBlock *Block : Code.Blocks)
    for (Instruction &I : *Block)
      if (isa<AllocaInst>(I))
        Found[&I] = describe(Code, I, &I);
  return Found;
}

static unsigned storesIn(const Loop &L, const Value *Variable) {
  return count_if(Variable->users(), [&](const User *U) {
    const auto *Store = dyn_cast<StoreInst>(U);
    return Store && Store->getPointerOperand() == Variable && L.contains(Store);
  });
}

static bool isInvariant(const Loop &L, const Value *V) {
  if (const auto *Load = dyn_cast<LoadInst>(V))
    return isa<AllocaInst, GlobalVariable>(Load->getPointerOperand()) &&
           !storesIn(L, Load->getPointerOperand());
  if (isa<CastInst, BinaryOperator>(V))
    return all_of(cast<User>(V)->operands(), [&](const Value *Op) { return isInvariant(L, Op); });
  return L.isLoopInvariant(V);
}

static Value *withoutIntegerCasts(Value *V) {
  while (isa<TruncInst, SExtInst, ZExtInst>(V))
    V = cast<CastInst>(V)->getOperand(0);
  return V;
}

bool stepsCounter(const Outline &Code, StoreInst &Store) {
  const SourceLoop *L = Code.loopOf(Store.getParent());
  Value *Variable = Store.getPointerOperand();
  auto *Step = dyn_cast<Instruction>(withoutIntegerCasts(Store.getValueOperand()));
  if (!L || !Step || !isa<AllocaInst, GlobalVariable>(Variable) || Step->getNumOperands() != 2 ||
      !is_contained<unsigned>({Instruction::Add, Instruction::Sub, Instruction::GetElementPtr},
                              Step->getOpcode()))
    return false;
  auto AddsTo = [&](unsigned Side) {
    auto *Old = dyn_cast<LoadInst>(withoutIntegerCasts(Step->getOperand(Side)));
    return Old && Old->getPointerOperand() == Variable &&
           isInvariant(*L->IR, Step->getOperand(1 - Side));
  };
  return (AddsTo(0) || (Step->isCommutative() && AddsTo(1))) && Code.runsOnceIn(*L, Store) &&
         storesIn(*L->IR, Variable) == 1;
}

} // namespace pcc::profile
