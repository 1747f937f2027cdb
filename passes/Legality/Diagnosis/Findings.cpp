#include "Legality/Diagnosis/Diagnosis.h"
#include "Legality/Memory/Memory.h"

using namespace llvm;

namespace pcc {

/// Whether more iterations write the variable than it has bytes.
static bool outnumbersCells(LoopContext &Q, const Group &G, const Access &Write) {
  Expr Trips = Q.Values.outermost().Trips;
  return G.Base->Kind == Op::Address && variableAt(G.Base).Size && Trips->isConstant() &&
         Trips->Value > Int(*variableAt(G.Base).Size) &&
         Q.Values.domain(Write.At->getParent()) == 1;
}

void noteCollisions(LoopContext &Q, ArrayRef<Group> Groups) {
  Findings &Found = Q.Where.program().findings();
  bool HasOthers = !Found.Obstacles.empty();
  for (const Group &G : Groups) {
    const Access &Write = G.culprit();
    if (!Write.Writes || !Write.At || G.Base->Varies || G.Treatment == Group::Use::Copied)
      continue;
    if (outnumbersCells(Q, G, Write))
      Q.refuse(between(Reason::CarriedDependence, G, Write, Write));
    auto Picked = find_if(G.Accesses, [](const Access &A) { return A.Offset->Irregular; });
    bool Updates =
        Picked != G.Accesses.end() && any_of(G.Accesses, [](const Access &A) { return !A.Writes; });
    Found.MayCollide |= Updates;
    // Other obstacles keep its inspector from being weighed, which would show this one.
    if (Updates && HasOthers && G.Treatment == Group::Use::Inspected)
      Found.Obstacles.insert(Found.Obstacles.begin(),
                             between(Reason::UnknownSubscript, G, *Picked, Write));
  }
}

bool comesFromUnseenCall(const Value *Pointer) {
  constexpr size_t MostValues = 32;
  SmallSetVector<const Value *, 8> Sources;
  Sources.insert(Pointer);
  for (size_t Next = 0; Next < std::min(Sources.size(), MostValues); ++Next) {
    SmallVector<const Value *> Objects;
    getUnderlyingObjects(Sources[Next], Objects, nullptr, /*MaxLookup=*/0);
    for (const Value *Object : Objects) {
      const auto *Call = dyn_cast<CallBase>(Object);
      // A local that is still in memory has been handed to some call.
      if (isa<AllocaInst>(Object) || (Call && !visibleCallee(*Call)))
        return true;
      if (const auto *Load = dyn_cast<LoadInst>(Object))
        Sources.insert(Load->getPointerOperand());
    }
  }
  return false;
}

SmallVector<std::pair<Argument *, const Variable *>> unrestrictedParameters(Variables &Program,
                                                                            const Loop &L) {
  auto IsInLoop = [&](const User *U) { return L.contains(cast<Instruction>(U)); };
  SmallVector<std::pair<Argument *, const Variable *>> Found;
  for (Argument &Parameter : L.getHeader()->getParent()->args()) {
    auto *Store = Parameter.hasOneUse() ? dyn_cast<StoreInst>(Parameter.user_back()) : nullptr;
    const Variable *Holder = Store ? Program.storedAt(Store->getPointerOperand()) : nullptr;
    if (Holder && Parameter.getType()->isPointerTy() && !Parameter.hasNoAliasAttr() &&
        Holder->PointeeSize && any_of(Store->getPointerOperand()->users(), IsInLoop))
      Found.emplace_back(&Parameter, Holder);
  }
  return Found;
}

json::Array encodeFindings(ArrayRef<Obstacle> Found) {
  json::Array Records;
  for (const Obstacle &Why : Found) {
    json::Array Trails;
    for (const DILocation *At : Why.Trails) {
      json::Array Frames;
      for (; At; At = At->getInlinedAt())
        Frames.push_back(json::Array{encodePlace(*At),
                                     json::fixUTF8(At->getScope()->getSubprogram()->getName())});
      Trails.push_back(std::move(Frames));
    }
    Records.push_back(json::Array{Why.Code, json::fixUTF8(Why.Subject), std::move(Trails)});
  }
  return Records;
}

} // namespace pcc
