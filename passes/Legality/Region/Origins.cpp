#include "Legality/Region/Variables.h"

#include "llvm/Analysis/AliasAnalysis.h"

using namespace llvm;

namespace pcc {

struct Origins::Search {
  Sources Found;
  SmallSetVector<std::pair<const Value *, int>, 8> Seen;
  bool FollowsCallers;
  /// Every function of a long chain would otherwise trace all of its callers again.
  int StepsLeft = 256;
};

bool Origins::traceCallers(const Argument &Parameter, bool ViaGlobal, Search &State) {
  const Function *F = Parameter.getParent();
  return F->hasLocalLinkage() && all_of(F->uses(), [&](const Use &U) {
           const auto *Call = dyn_cast<CallBase>(U.getUser());
           return Call && Call->isCallee(&U) && visibleCallee(*Call) &&
                  trace(Call->getArgOperand(Parameter.getArgNo()), ViaGlobal, State);
         });
}

bool Origins::traceContents(const Variable &V, bool ViaGlobal, Search &State) {
  if (V.Escapes || !isa_and_nonnull<AllocaInst, GlobalVariable>(V.Storage) || V.Size != 8)
    return false;
  ViaGlobal |= V.IsGlobal;
  if (!State.Seen.insert({V.Storage, ViaGlobal}))
    return true;
  if (auto *Global = dyn_cast<GlobalVariable>(V.Storage);
      Global && !trace(Global->getInitializer(), ViaGlobal, State))
    return false;
  return all_of(V.Storage->users(), [&](const User *U) {
    const auto *Store = dyn_cast<StoreInst>(U);
    return isa<LoadInst>(U) || (Store && trace(Store->getValueOperand(), ViaGlobal, State));
  });
}

bool Origins::trace(const Value *Pointer, bool ViaGlobal, Search &State) {
  if (!Pointer->getType()->isPointerTy() || --State.StepsLeft < 0)
    return false;
  SmallVector<const Value *> Objects;
  getUnderlyingObjects(Pointer, Objects, nullptr, /*MaxLookup=*/0);
  return all_of(Objects, [&](const Value *Object) {
    if (isa<ConstantPointerNull>(Object))
      return Object == Pointer; // An offset from null is an address made of an integer.
    if (const auto *Load = dyn_cast<LoadInst>(Object)) {
      const Variable *Holder = Program.storedAt(const_cast<Value *>(Load->getPointerOperand()));
      return Holder && traceContents(*Holder, ViaGlobal, State);
    }
    if (const auto *Parameter = dyn_cast<Argument>(Object)) {
      if (Parameter->hasByValAttr() || Parameter->hasStructRetAttr())
        return false;
      size_t Found = State.Found.size(), Seen = State.Seen.size();
      if (State.FollowsCallers && traceCallers(*Parameter, ViaGlobal, State))
        return true;
      while (State.Found.size() > Found)
        State.Found.pop_back();
      while (State.Seen.size() > Seen)
        State.Seen.pop_back();
      // `restrict` speaks of one call, and a global outlives it.
      if (ViaGlobal || (State.FollowsCallers && !Parameter->hasNoAliasAttr()))
        return false;
    } else if (!isa<AllocaInst, GlobalVariable>(Object) && !isNoAliasCall(Object)) {
      return false;
    }
    State.Found.insert(Object);
    return true;
  });
}

Origins::Sources Origins::ofStorage(const Variable &V) const {
  Sources Result;
  if (isa_and_nonnull<AllocaInst, GlobalVariable>(V.Storage))
    Result.insert(V.Storage);
  return Result;
}

const Origins::Sources &Origins::ofPointerIn(const Variable &V) {
  auto [Entry, Fresh] = Known.try_emplace(&V);
  if (Fresh)
    for (bool FollowsCallers : {true, false})
      if (Search State{{}, {}, FollowsCallers}; traceContents(V, false, State)) {
        Entry->second = State.Found;
        break;
      }
  return Entry->second;
}

/// Whether nothing that comes from B can be what the parameter A points to.
static bool excludes(const Argument &A, const Value *B) {
  const auto *Parameter = dyn_cast<Argument>(B);
  return A.hasNoAliasAttr() && (!Parameter || Parameter->getParent() == A.getParent());
}

bool Origins::apart(const Sources &A, const Sources &B) {
  auto Distinct = [](const Value *X, const Value *Y) {
    const auto *First = dyn_cast<Argument>(X), *Second = dyn_cast<Argument>(Y);
    return X != Y && ((!First && !Second) || (First && excludes(*First, Y)) ||
                      (Second && excludes(*Second, X)));
  };
  return !A.empty() && !B.empty() && all_of(A, [&](const Value *X) {
    return all_of(B, [&](const Value *Y) { return Distinct(X, Y); });
  });
}

} // namespace pcc
