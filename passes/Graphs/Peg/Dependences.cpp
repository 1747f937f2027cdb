
#include "Addresses.h"

using namespace llvm;

namespace pcc::peg {

namespace {

using Kind = Peg::EdgeKind;
using Reach = Peg::Reach;
using Role = Peg::Role;

/// A reference as one chain of calls reaches it.
struct Event {
  const Frame *In;
  const Reference *Of;
  Address Where;
  bool Covered = false, Preceded = false; ///< A read that the iteration has surely, or maybe, fed.

  const BasicBlock *block() const { return Of->At->getParent(); }
};

using Object = std::pair<Instance, unsigned>;

class Finder {
public:
  Finder(Program &Whole, const Body &Code, const Loop *Scope,
         const std::set<const Value *> &Changing);

  /// Adds the loads that were trusted although the scope writes their memory.
  bool findChanging(std::set<const Value *> &Changing);
  Dependences finish();

private:
  void collect(const Frame &In, bool FirstCall);
  void linkWithin(MutableArrayRef<Event> All);
  void linkAcross(MutableArrayRef<Event> All);
  void linkOutside(ArrayRef<Event> All);
  void markNeighbours(ArrayRef<Event> All);
  void markCovered(MutableArrayRef<Event> All);
  bool surelyPrecedes(const Event &Write, const Event &Read) const;
  bool writtenOnEveryPath(ArrayRef<Event> All, const Event &Read) const;
  bool isReadAfterwards(const Value *Local) const;
  bool isFresh(const Address &A) const;
  Role sharedRole(ArrayRef<Event> All);
  std::string nameOf(const Event &E) const;
  void link(Kind Of, Reach Extent, const Event &Source, const Event &Sink, Role Use = Role::Plain);

  const Body &Code;
  const Loop *Scope;
  Evaluator Values;
  std::optional<unsigned> Own;
  Overlap Cells;
  MapVector<Object, std::vector<Event>> Objects;
  unsigned Events = 0;
  Dependences Result;
};

} // namespace

/// These keep the search near linear in the size of the scope.
static constexpr unsigned MostCalleeEvents = 6000, MostPartners = 200;

/// The last of the nearby reads or writes that passes a test.
template <typename Test> static const Event *lastOf(ArrayRef<Event> All, bool Writes, Test Meets) {
  unsigned Tried = 0;
  for (const Event &E : reverse(All))
    if (E.Of->Writes == Writes) {
      if (Meets(E))
        return &E;
      if (++Tried == MostPartners)
        break;
    }
  return nullptr;
}

Finder::Finder(Program &Whole, const Body &Code, const Loop *Scope,
               const std::set<const Value *> &Changing)
    : Code(Code), Scope(Scope), Values(Whole, Code, Scope, Changing),
      Own(Scope ? std::optional(Values.iteration(Values.top(), *Scope)) : std::nullopt),
      Cells(Values, Own) {
  collect(Values.top(), true);
  Values.countTrips();
}

void Finder::collect(const Frame &In, bool FirstCall) {
  for (const Reference &R : In.Code->References) {
    if (!In.Caller && Scope && !Scope->contains(R.At))
      continue;
    if (R.Implied) {
      Result.Uses[&R].Role = Role::Counter;
    } else if (!R.Callee) {
      Address Where = Values.address(In, R);
      if (FirstCall || Where.Root.first != &In) {
        Objects[{Where.Root, Where.Loads}].push_back({&In, &R, Where});
        Events += bool(In.Caller);
      }
    } else if (Events >= MostCalleeEvents) {
      Result.Traits[R.In] |= Peg::UnknownCall;
    } else {
      const Frame *Called = Values.enter(In, *cast<CallBase>(R.At));
      if (Called)
        collect(*Called, Result.Callees.insert(Called->Code));
      else
        Result.Traits[R.In] |= Peg::Recursive;
    }
  }
}

bool Finder::findChanging(std::set<const Value *> &Changing) {
  const size_t Before = Changing.size();
  for (const auto &[Load, From] : Values.Trusted)
    if (auto Found = Objects.find({From.Root, From.Loads}); Found != Objects.end())
      if (const Address &Read = From; lastOf(Found->second, true, [&](const Event &Write) {
            return Cells.inOneIteration(Write.Where, Read);
          }))
        Changing.insert(Load);
  return Changing.size() > Before;
}

/// Whether each iteration has its own object.
bool Finder::isFresh(const Address &A) const {
  auto [In, Root] = A.Root;
  if (!isa<AllocaInst>(Root) || In != &Values.top())
    return isa<AllocaInst, CallBase, Argument>(Root) && Values.isInside(A.Root);
  if (const BasicBlock *Declared = Code.DeclaredIn.lookup(Root))
    return Scope->contains(Declared);
  // A temporary of the compiler's.
  return all_of(Root->users(), [&](auto *U) { return Scope->contains(cast<Instruction>(U)); });
}

std::string Finder::nameOf(const Event &E) const {
  auto [In, Root] = E.Where.Root;
  std::string Name = In && In->Caller ? In->Code->nameOf(Root) : Code.nameOf(Root);
  if (const auto *Parameter = dyn_cast<Argument>(Root); Parameter && Name.empty())
    Name = Parameter->getName();
  return (E.In->Caller || E.Of->Variable.empty()) && !Name.empty() ? Name : E.Of->Variable;
}

void Finder::link(Kind Of, Reach Extent, const Event &Source, const Event &Sink, Role Use) {
  Peg::Edge Shown{Of, 0, 0, Extent, -1, Use};
  Shown.Variable = nameOf(Sink);
  if (Extent == Reach::Carried)
    std::tie(Shown.Cells, Shown.Distance) = Cells.relation(Source.Where, Sink.Where);
  Result.Links.push_back({Extent == Reach::Incoming ? &Code.Units.front() : Source.Of->In,
                          Extent == Reach::Outgoing ? &Code.Units.front() : Sink.Of->In, Shown});
}

void Finder::linkWithin(MutableArrayRef<Event> All) {
  for (auto [Index, E] : enumerate(All)) {
    const Event &Sink = E;
    auto Meets = [&](const Event &Other) { return Cells.inOneIteration(Other.Where, Sink.Where); };
    const Event *Write = lastOf(All.take_front(Index), true, Meets);
    E.Preceded = Write;
    if (Write && Write->Of->In != Sink.Of->In)
      link(Sink.Of->Writes ? Kind::Waw : Kind::Raw, Reach::Internal, *Write, Sink);
    const Event *Read = Sink.Of->Writes ? lastOf(All.take_front(Index), false, Meets) : nullptr;
    if (Read && Read > Write && Read->Of->In != Sink.Of->In)
      link(Kind::War, Reach::Internal, *Read, Sink);
  }
}

void Finder::markNeighbours(ArrayRef<Event> All) {
  constexpr size_t Window = 8;
  auto Moves = [&](unsigned Number) {
    return Values.symbol(Number).Is == Symbol::Iteration && Values.symbol(Number).Varies;
  };
  for (auto [Index, Read] : enumerate(All))
    for (const Event &Other : All.take_front(Index).take_back(Read.Of->Writes ? 0 : Window))
      for (const auto &[Dimension, Here] : Read.Where.Subscripts)
        if (auto There = Other.Where.Subscripts.find(Dimension);
            !Other.Of->Writes && There != Other.Where.Subscripts.end() && There->second != Here &&
            Here.mentions(Moves) && !(Here - There->second).mentions(Moves))
          Result.Traits[Read.Of->In] |= Peg::Neighbours;
}

/// Takes every loop to run at least once.
bool Finder::surelyPrecedes(const Event &Write, const Event &Read) const {
  const BasicBlock *From = Write.block();
  for (const Frame *In = Write.In;; From = In->Call->getParent(), In = In->Caller) {
    const BasicBlock *To = Read.block();
    const Frame *Shared = Read.In;
    for (; Shared && Shared != In; Shared = Shared->Caller)
      To = Shared->Call ? Shared->Call->getParent() : nullptr;
    for (const Loop *L = In->Code->Loops.getLoopFor(From); L && !(Shared && L->contains(To));
         L = L->getParentLoop()) {
      if (!alwaysRuns(*In->Code, From, L))
        return false;
      From = L->getHeader();
    }
    if (Shared)
      return In->Code->Dominators.dominates(From, To);
    if (!alwaysRuns(*In->Code, From, nullptr))
      return false;
  }
}

/// For a cell that each arm of a branch writes.
bool Finder::writtenOnEveryPath(ArrayRef<Event> All, const Event &Read) const {
  SmallPtrSet<const BasicBlock *, 16> Closed;
  for (const Event &E : All)
    if (E.Of->Writes && E.In == Read.In && E.Where == Read.Where)
      Closed.insert(E.block());
  const BasicBlock *Start = Read.In->Caller ? Read.In->Code->Order.front() : Scope->getHeader();
  SmallVector<const BasicBlock *> Pending{Read.block()};
  while (!Pending.empty()) {
    const BasicBlock *Block = Pending.pop_back_val();
    if (Block == Start)
      return false;
    for (const BasicBlock *Before : predecessors(Block))
      if (Closed.insert(Before).second)
        Pending.push_back(Before);
  }
  return true;
}

void Finder::markCovered(MutableArrayRef<Event> All) {
  for (Event &Read : All) {
    if (Read.Of->Writes || !Read.Preceded)
      continue;
    ArrayRef<Event> Before(All.begin(), &Read);
    SmallVector<const Address *> Writes;
    Read.Covered = lastOf(Before, true, [&](const Event &Write) {
      if (!Cells.inOneIteration(Write.Where, Read.Where) || !surelyPrecedes(Write, Read))
        return false;
      Writes.push_back(&Write.Where);
      return Write.Where == Read.Where;
    });
    if (Read.Covered)
      continue;
    // A recurrence in an inner loop feeds itself, once its first cell is written.
    const Loop *Inner = Read.In->Code->Loops.getLoopFor(Read.block());
    if (!Writes.empty() && Inner && Inner != Scope)
      for (const Event &Later : ArrayRef<Event>(&Read, All.end()).take_front(MostPartners))
        if (Later.Of->Writes && Later.In == Read.In && Inner->contains(Later.block()) &&
            Later.Where != Read.Where && Cells.inOneIteration(Later.Where, Read.Where))
          Writes.push_back(&Later.Where);
    Read.Covered =
        (!Writes.empty() && Cells.spans(Writes, Read.Where)) || writtenOnEveryPath(Before, Read);
  }
}

/// The role of an object's updates: a reduction if nothing else touches their cells.
Role Finder::sharedRole(ArrayRef<Event> All) {
  if (auto Found = Code.Stepped.find({Scope, All.front().Where.Root.second});
      Found != Code.Stepped.end() && !All.front().Where.Loads)
    return Found->second;
  for (const Event &Update : All) {
    if (!Update.Of->Writes || Update.Of->Updates == Combiner::None ||
        !Cells.acrossIterations(Update.Where, Update.Where))
      continue;
    for (bool Writes : {false, true})
      if (lastOf(All, Writes, [&](const Event &Other) {
            return (Other.Of->Leaks || Other.Of->Updates != Update.Of->Updates) &&
                   Cells.inOneIteration(Other.Where, Update.Where);
          }))
        return Role::Update;
  }
  return Role::Reduction;
}

static bool isScalar(const Address &A) {
  const auto *Local = dyn_cast<AllocaInst>(A.Root.second);
  const auto *Global = dyn_cast<GlobalVariable>(A.Root.second);
  return !A.Loads && (Local ? !Local->isArrayAllocation() && !Local->getAllocatedType()->isArrayTy()
                            : Global && !Global->getValueType()->isArrayTy());
}

void Finder::linkAcross(MutableArrayRef<Event> All) {
  const Role Shared = sharedRole(All);
  const bool Steps = Shared == Role::Counter || Shared == Role::Induction;
  // Cells of an array that are only written are results, and two writes to one of them collide.
  const Role Overwritten =
      isScalar(All.front().Where) || any_of(All, [](const Event &E) { return E.Covered; })
          ? Role::WrittenFirst
          : Role::Plain;
  auto Repeats = [&](const Event &E) { return Cells.acrossIterations(E.Where, E.Where); };
  auto Updates = [&](const Event &E) { return E.Of->Updates != Combiner::None && Repeats(E); };
  for (const Event &Sink : All) {
    Dependences::Use &Use = Result.Uses[Sink.Of];
    Use.Role = Steps || Updates(Sink) ? Shared : Role::Plain;
    Use.Cells =
        Repeats(Sink) ? Cells.relation(Sink.Where, Sink.Where).first : Peg::Relation::Overlap;
    auto Meets = [&](const Event &Other) {
      return Cells.acrossIterations(Other.Where, Sink.Where);
    };
    auto Joint = [&](const Event &Source, Role Otherwise) {
      return Use.Role != Role::Plain && (Steps || Updates(Source)) ? Use.Role : Otherwise;
    };
    const Event *Write = Sink.Covered ? nullptr : lastOf(All, true, Meets);
    if (!Sink.Of->Writes) {
      if (Write)
        link(Kind::Raw, Reach::Carried, *Write, Sink,
             Joint(*Write, Sink.Preceded ? Role::PartlyWritten : Role::Plain));
      continue;
    }
    if (Steps)
      continue;
    const Event *Exposed =
        lastOf(All, false, [&](const Event &Read) { return !Read.Covered && Meets(Read); });
    if (Write)
      link(Kind::Waw, Reach::Carried, *Write, Sink,
           Exposed ? Joint(*Exposed, Role::Plain) : Overwritten);
    if (!Exposed && Use.Role == Role::Plain)
      Use.Role = Overwritten;
    if (const Event *Read = Exposed ? Exposed : lastOf(All, false, Meets))
      link(Kind::War, Reach::Carried, *Read, Sink,
           Exposed ? Joint(*Read, Role::Plain) : Role::WrittenFirst);
  }
}

bool Finder::isReadAfterwards(const Value *Local) const {
  // Whether the first use of the variable in a block may read it.
  DenseMap<const BasicBlock *, bool> Reads;
  for (const Reference &R : Code.References)
    if (getLoadStorePointerOperand(R.At) == Local)
      Reads.try_emplace(R.At->getParent(), !R.Writes);
  for (const User *U : Local->users())
    if (getLoadStorePointerOperand(U) != Local && !Scope->contains(cast<Instruction>(U)))
      Reads[cast<Instruction>(U)->getParent()] = true;
  SmallVector<BasicBlock *> Pending;
  Scope->getExitBlocks(Pending);
  SmallPtrSet<const BasicBlock *, 32> Seen;
  while (!Pending.empty()) {
    BasicBlock *Block = Pending.pop_back_val();
    if (Scope->contains(Block) || !Seen.insert(Block).second)
      continue;
    if (auto Found = Reads.find(Block); Found == Reads.end())
      append_range(Pending, successors(Block));
    else if (Found->second)
      return true;
  }
  return false;
}

void Finder::linkOutside(ArrayRef<Event> All) {
  const Address &Where = All.front().Where;
  const bool Lasts =
      any_of(All, [](const Event &E) { return E.Of->Writes; }) &&
      (Where.Loads || !isa<AllocaInst>(Where.Root.second) || isReadAfterwards(Where.Root.second));
  for (const Event &E : All)
    if (E.Of->Writes ? Lasts : !E.Covered)
      link(Kind::Raw, E.Of->Writes ? Reach::Outgoing : Reach::Incoming, E, E);
}

Dependences Finder::finish() {
  for (auto &[Key, All] : Objects) {
    for (const Event &E : All)
      Result.Uses[E.Of].Variable = nameOf(E);
    linkWithin(All);
    if (!Scope || isFresh(All.front().Where))
      continue;
    markNeighbours(All);
    markCovered(All);
    linkAcross(All);
    linkOutside(All);
  }
  if (!Scope)
    return std::move(Result);

  if (const std::optional<Polynomial> &Trips = Values.symbol(*Own).Trips) {
    Result.Trips = std::max<int64_t>(Trips->constant().value_or(-1), -1);
    bool Triangular = Trips->mentions(
        [&](unsigned Number) { return Values.symbol(Number).Is == Symbol::Iteration; });
    Result.Traits[Code.LoopUnits.at(Scope)] |= Peg::Counted | (Triangular ? Peg::Triangular : 0U);
  }
  SmallVector<Loop::Edge> Exits;
  Scope->getExitEdges(Exits);
  for (auto [From, To] : Exits)
    if (const Unit *Branch = Code.Branches.lookup(From); Branch && From != testOf(*Scope))
      Result.Traits[Branch] |= isa<UnreachableInst>(To->getTerminator()) ? Peg::Aborts : Peg::Exits;
  return std::move(Result);
}

Dependences findDependences(Program &Whole, const Body &Code, const Loop *Scope) {
  constexpr int MostRounds = 3;
  std::set<const Value *> Changing;
  for (int Round = 1;; ++Round) {
    Finder Search(Whole, Code, Scope, Changing);
    if (Round == MostRounds || !Search.findChanging(Changing))
      return Search.finish();
  }
}

} // namespace pcc::peg
