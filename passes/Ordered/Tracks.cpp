#include "Ordered/Tracks.h"
#include "Ordered/Output.h"

using namespace llvm;

namespace pcc::ordered {

namespace {

/// Accesses that agree in all of this share a hull.
struct Key {
  unsigned Object;
  Staging::Mode Mode;
  std::pair<int, int64_t> Part; ///< Of the object.
  int Kind = __pcc_recorded, Recorder = __pcc_middle;
  bool Writes = false;
  /// Within any stage but the body, accesses keep their order.
  int OrderedBy = __pcc_middle;

  auto operator<=>(const Key &) const = default;
};

struct Candidate {
  Key Is;
  SmallVector<const Access *> Members;
  int Window;
  bool Publishes = false;
};

} // namespace

/// A hull around two members of a structure would take in those between them.
static std::pair<int, int64_t> partOf(const Group &G, Staging::Mode Mode, bool IsObjectWritten,
                                      bool HasStreams) {
  constexpr int64_t Near = 256;
  const Access &First = *G.Members.front();
  if (Mode == Staging::Windowed)
    return {G.Seems, G.Seems == Group::Scratch ? 0 : First.Offset / Near};
  if (First.isCell())
    return {0, Mode != Staging::Unwritten ? First.Offset : HasStreams ? First.Offset / Near : 0};
  return {1, IsObjectWritten ? First.Offset / Near : 0};
}

static bool isKnownToBody(const Access &A, const Staging &Stages, const Dependences &Needs) {
  auto IsEarly = [&](const Value *V) {
    return !isa<Instruction>(V) || Stages.stageOf(V) <= __pcc_middle;
  };
  return A.Bytes && IsEarly(A.Bytes) && IsEarly(A.Pointer) &&
         all_of(Needs.controlOf(A.At->getParent()), IsEarly);
}

static void refine(Key &Is, const Access &A, const Staging &Stages, const Dependences &Needs) {
  int Stage = Stages.stageOf(A.At);
  Is.Writes = A.Writes || isCallTo(*A.At, Holds);
  Is.OrderedBy = A.At->getParent()->isEntryBlock() ? __pcc_middle : Stage;
  // The output cannot stop, so the body must have shown where it reaches.
  if (Stage == __pcc_output && !isKnownToBody(A, Stages, Needs))
    throw Obstacle(Reason::MostlyOrdered);
  if (Is.Mode == Staging::HeadState) {
    Is = {Is.Object, Is.Mode, Is.Part, __pcc_shadowed, __pcc_head, /*Writes=*/true};
  } else if (Stage == __pcc_head) {
    Is.Recorder = __pcc_head;
  } else if (Stage == __pcc_commit && !isKnownToBody(A, Stages, Needs)) {
    Is.Kind = __pcc_late;
    Is.Recorder = __pcc_commit;
  } else if (Is.Mode == Staging::Ordered) {
    Is.Writes = true;
  }
}

static bool mayMeet(const Candidate &A, const Candidate &B) {
  // `Provenance` has supposed that a new block's address is not read back by another way.
  bool MayLeak = (A.Publishes || B.Publishes) && A.Is.Object != B.Is.Object;
  if (!(A.Is.Writes || B.Is.Writes) ||
      (A.Is.OrderedBy == B.Is.OrderedBy && A.Is.OrderedBy != __pcc_middle && !MayLeak))
    return false;
  return any_of(A.Members, [&](const Access *One) {
    return any_of(B.Members, [&](const Access *Other) { return !areApart(*One, *Other); });
  });
}

static bool mayBeErrno(const Access *A) {
  return A->Roots.empty() || any_of(A->Roots, IsaPred<Argument>);
}

Tracks::Tracks(const Iteration &Copy, const Memory &Shared, const Staging &Stages,
               const Dependences &Needs, bool SetsErrno, function_ref<bool(const Access &)> Runs) {
  bool HasStreams = any_of(Needs.All, [](const Instruction *I) { return isAdmission(*I); });
  SmallDenseSet<unsigned> Written;
  for (const Access &A : Shared.Accesses)
    if (A.Writes)
      Written.insert(A.Object);
  std::map<Key, unsigned> ByKey, WindowByKey;
  std::vector<Candidate> Found;
  for (const Access &A : make_filter_range(Shared.Accesses, Runs)) {
    const Group &G = Shared.Groups[A.Group];
    Staging::Mode Mode = Stages.modeOf(A);
    Key Is{A.Object, Mode, partOf(G, Mode, Written.contains(A.Object), HasStreams)};
    int Window = -1;
    if (Mode == Staging::Windowed) {
      Windows[&A] = Window = int(WindowByKey.try_emplace(Is, WindowByKey.size()).first->second);
      if (!A.Writes && G.Seems == Group::Scratch) // It reads nothing but the window.
        continue;
    }
    refine(Is, A, Stages, Needs);
    auto [Place, IsNew] = ByKey.try_emplace(Is, Found.size());
    if (IsNew)
      Found.push_back({Is, {}, Window});
    Found[Place->second].Members.push_back(&A);
    Found[Place->second].Publishes |= Copy.Publishing.contains(A.At);
  }
  WindowCount = WindowByKey.size();

  DenseMap<const Candidate *, unsigned> Chosen;
  auto Add = [&](__pcc_track Track) {
    if (All.size() == __pcc_most_tracks || WindowCount > __pcc_most_windows)
      throw Obstacle(Reason::AnalysisLimit);
    All.push_back(Track);
    return __pcc_u8(All.size() - 1);
  };
  auto NumberOf = [&](const Candidate &C) {
    if (!Chosen.contains(&C)) {
      Chosen[&C] = Add({__pcc_u8(C.Is.Kind), __pcc_u8(C.Is.Recorder),
                        __pcc_i8(C.Is.Writes ? C.Window : -1), C.Is.Writes});
      for (const Access *A : C.Members)
        Numbers[A] = Chosen[&C];
    }
    return __pcc_u8(Chosen[&C]);
  };
  __pcc_u8 Errno = SetsErrno ? Add({__pcc_errno_cell, __pcc_head, -1, true}) : 0;
  for (auto [Index, A] : enumerate(Found)) {
    if ((A.Is.Writes && A.Window >= 0) || A.Is.Kind == __pcc_shadowed)
      NumberOf(A);
    // The library holds each track against the streams' memory, and each write against strays.
    if (HasStreams || (A.Is.Writes && Copy.Flags & __pcc_has_strays))
      NumberOf(A);
    if (SetsErrno && any_of(A.Members, mayBeErrno))
      Pairs.push_back({NumberOf(A), Errno, false});
    for (const Candidate &B : ArrayRef(Found).take_front(Index))
      if (A.Window >= 0 && A.Window == B.Window)
        Pairs.push_back({NumberOf(A.Is.Writes ? B : A), NumberOf(A.Is.Writes ? A : B), true});
      else if (mayMeet(A, B))
        Pairs.push_back({NumberOf(A), NumberOf(B), false});
  }
}

} // namespace pcc::ordered
