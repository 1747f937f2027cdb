#include "Effects/Summaries.h"
#include "Legality/Memory/Memory.h"
#include "Legality/Threading.h"

using namespace llvm;

namespace pcc {

/// The place in the loop's own text, and the place of the access if it is one.
static json::Value reference(const Instruction &I) {
  const DILocation *Inner = I.getDebugLoc(), *Outer = outermostPlace(Inner);
  auto Spot = [](const DILocation *Place) {
    return Place ? json::Array{Place->getLine(), Place->getColumn()} : json::Array{0, 0};
  };
  const auto *Call = dyn_cast<CallBase>(&I);
  return json::Array{Spot(Outer), Call && isOpenCall(*Call) ? json::Value(nullptr) : Spot(Inner)};
}

/// Whether the loop reads a local pointer that was aimed at the variable outside it.
static bool hasSecondName(const Loop &Source, const AddressEscapes &Address) {
  return any_of(Address.assignments(), [&](const StoreInst *Store) {
    return !Source.contains(Store) && any_of(Store->getPointerOperand()->users(), [&](auto *U) {
      return isa<LoadInst>(U) && Source.contains(cast<LoadInst>(U));
    });
  });
}

/// Whether a pointer to it may outlast the loop and come from a block that worked on a copy.
static bool leavesPointer(const LoopContext &Q, const AddressEscapes &Address) {
  return any_of(Q.Result.Scalars, [&](const Scalar &Each) {
    return Each.Is != Scalar::Role::Private && any_of(Each.Slots, [&](const Slot *S) {
             return any_of(Address.assignments(), [&](const StoreInst *Store) {
               return Store->getPointerOperand() == S->Of->Storage;
             });
           });
  });
}

/// Whether the loop's function may name the variable outside the loop, once that has run.
static bool isNamedLater(const Loop &Source, const Value &Storage) {
  const Function *Owner = Source.getHeader()->getParent();
  bool OutlivesCall = isa<Constant>(Storage) && (Owner->getName() != "main" || !Owner->use_empty());
  return any_of(Storage.users(), [&](const User *U) {
    const auto *I = dyn_cast<Instruction>(U);
    if (!I)
      return isa<GlobalValue>(U) || isNamedLater(Source, *U);
    return I->getFunction() == Owner && !Source.contains(I) &&
           (OutlivesCall || is_contained(depth_first(Source.getHeader()), I->getParent()));
  });
}

static json::Object holding(LoopContext &Q, const Variable &V, const Buffer *Copy) {
  const Loop &Source = Q.Where.source();
  const auto *Global = dyn_cast_or_null<GlobalVariable>(V.Storage);
  PassedTo Loans;
  bool UsedLater = true;
  if (Global || isa_and_nonnull<AllocaInst>(V.Storage)) {
    AddressEscapes Address(*V.Storage, *Source.getHeader()->getParent());
    if (!hasSecondName(Source, Address) && !leavesPointer(Q, Address))
      Loans = Address.loans();
    UsedLater = isNamedLater(Source, *V.Storage) || any_of(Address.assignments(), [&](auto *Store) {
                  return isNamedLater(Source, *Store->getPointerOperand());
                });
  }
  return json::Object{{"variable", encodeVariable(Q.Where, V)},
                      {"program_name", Global ? programWideName(*Global) : ""},
                      {"line", V.Debug ? V.Debug->getLine() : 0},
                      {"escapes", V.Escapes},
                      {"used_later", UsedLater},
                      {"loans", Loans},
                      {"buffer", Copy ? json::Value(Copy - Q.Result.Buffers.data()) : nullptr},
                      {"supposed", Copy && Copy->Supposed},
                      {"shown", Copy && Copy->Shown ? encodeObstacle(*Copy->Shown) : nullptr}};
}

static json::Array calls(const Loop &Source) {
  json::Array Result;
  for (const BasicBlock *Block : Source.blocks())
    for (const Instruction &I : *Block)
      if (const auto *Call = dyn_cast<CallBase>(&I);
          Call && isOpenCall(*Call) && !isReentrantCall(*Call)) {
        Result.push_back(json::Array{targetOf(*Call),
                                     I.getDebugLoc() ? encodePlace(*I.getDebugLoc()) : nullptr});
      }
  return Result;
}

/// The calls at which the analysis has stopped, on the paths that it has kept.
static json::Array unseenCalls(const Region &Where) {
  json::Array Result;
  auto Note = [&](const Instruction &I, const DILocation *Place) {
    if (const auto *Call = dyn_cast<CallBase>(&I);
        Call && isOpenCall(*Call) && !isReentrantCall(*Call) && !visibleCallee(*Call))
      Result.push_back(json::Array{targetOf(*Call), Place ? encodePlace(*Place) : nullptr});
  };
  for (Instruction &I : instructions(Where.function())) {
    const DILocation *Place = outermostPlace(I.getDebugLoc());
    Note(I, Place);
    if (auto *Call = dyn_cast<CallBase>(&I); Call && visibleCallee(*Call))
      for (Function *Below : Where.program().callees().reachableFrom(*visibleCallee(*Call)))
        for (Instruction &Inner : instructions(Below))
          Note(Inner, Place);
  }
  return Result;
}

json::Object encodePremises(LoopContext &Q, ArrayRef<Group> Groups) {
  json::Array Holdings, Accesses, Links;
  SmallPtrSet<const Variable *, 8> Listed;
  for (const Slot &S : Q.Where.slots())
    if (Listed.insert(S.Of).second)
      Holdings.push_back(holding(Q, *S.Of, nullptr));
  for (const Buffer &Copy : Q.Result.Buffers)
    Holdings.push_back(holding(Q, *Copy.Of, &Copy));

  // Buffers were planned in the order of their groups.
  int Copies = 0;
  for (const Group &G : Groups) {
    // The load of a buffer's pointer has the same place as that of an element.
    if (G.Base->Kind == Op::Address && !G.writes() &&
        any_of(Q.Result.Buffers, [&](const Buffer &B) { return B.Of == &variableAt(G.Base); }))
      continue;
    json::Value Owner = G.Treatment == Group::Use::Copied ? json::Value(Copies++) : nullptr;
    for (const Access &A : G.Accesses)
      if (A.At)
        Accesses.push_back(json::Array{reference(*A.At), Owner});
  }
  for (Instruction &I : instructions(Q.Where.function()))
    if (auto *Call = dyn_cast<CallBase>(&I); Call && isOpenCall(*Call))
      Accesses.push_back(json::Array{reference(I), nullptr});
  if (Q.Walked)
    for (const LoadInst *Read : Q.Walked->Reads)
      Links.push_back(reference(*Read));
  bool IsPromised = Q.Where.program().trust() == Trust::Promise;
  return json::Object{{"function", programWideName(*Q.Where.source().getHeader()->getParent())},
                      {"holdings", std::move(Holdings)},
                      {"accesses", std::move(Accesses)},
                      {"links", std::move(Links)},
                      {"calls", IsPromised ? unseenCalls(Q.Where) : calls(Q.Where.source())}};
}

} // namespace pcc
