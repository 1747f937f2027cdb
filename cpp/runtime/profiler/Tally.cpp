#include "Tally.h"

#include <algorithm>
#include <cstring>
#include <map>

using std::span;

namespace pcc {
namespace {

/// A loop that is running, and the site of its own function at which it stands.
struct Level {
  uint32_t Unit, Loop, Through;
};

/// Outermost first.
using Chain = std::vector<Level>;

class RunTally {
public:
  RunTally(const Run &Counted, uint32_t Unit, span<LoopTally> Loops)
      : Counted(Counted), Unit(Unit), Loops(Loops) {}

  void addAll() {
    for (const Frame &F : Counted.Frames) {
      Around.push_back(F.context ? chainAt(F.context) : Chain());
      addCounts(F);
      addUnseen(F);
      if (F.unit == Unit)
        addScalarEdges(F);
    }
    for (const RunEdge &E : Counted.Edges)
      addRecorded(E);
    const pcc_unit &View = Counted.Units[Unit];
    for (uint32_t Loop = 0; Loop < Loops.size(); ++Loop) {
      if (Counted.RanMuted[Unit][View.loops[Loop].function])
        Loops[Loop].Unseen.insert("a run on another thread or in a signal handler");
      if (Counted.Exhausted)
        Loops[Loop].Unseen.insert("a run that passed the profiler's limits");
    }
  }

private:
  const Chain &around(const Frame &F) const { return Around[&F - Counted.Frames.data()]; }

  Chain extended(Chain Outer, const Frame &F, uint32_t Block, uint32_t Through) const {
    const pcc_unit &View = Counted.Units[F.unit];
    size_t Depth = Outer.size();
    for (uint32_t L = View.blocks[Block].loop; L != PCC_NONE; L = View.loops[L].parent)
      Outer.insert(Outer.begin() + Depth, {F.unit, L, Through});
    return Outer;
  }

  Chain chainAt(uint32_t Number) const {
    const Frame &F = Counted.frameOf(Number);
    uint32_t Site = Counted.site(Number).index;
    if (F.kind == FRAME_SATURATED)
      return around(F);
    return extended(around(F), F, Counted.Units[F.unit].sites[Site].block, Site);
  }

  /// A loop that recursion has entered twice is visited once.
  void forEachLoop(const Chain &Running, auto Visit) {
    for (auto At = Running.begin(); At != Running.end(); ++At)
      if (At->Unit == Unit && std::none_of(Running.begin(), At, [&](const Level &Outer) {
            return Outer.Unit == Unit && Outer.Loop == At->Loop;
          }))
        Visit(Loops[At->Loop]);
  }

  static uint64_t runs(const Frame &F, uint32_t Block) {
    return F.Blocks[Block - F.Function->blocks.first];
  }

  /// The condition, which is the loop's first block, runs once more in each entry that it ends.
  uint64_t earlyExits(const Frame &F, uint32_t Loop) const {
    const pcc_unit &View = Counted.Units[F.unit];
    uint32_t Body = View.loops[Loop].body, Header = F.Function->blocks.first;
    while (Header < Body && View.blocks[Header].loop != Loop)
      ++Header;
    uint64_t Expected = runs(F, Body) + F.Loops[Loop - F.Function->loops.first].entries;
    return Expected - std::min(Expected, runs(F, Header));
  }

  void addCallee(LoopTally &Loop, uint32_t InUnit, uint32_t Function) {
    if (!Loop.Callees.emplace(InUnit, Function).second)
      return;
    const pcc_unit &View = Counted.Units[InUnit];
    auto [Named, IsNew] = ByName.try_emplace(InUnit);
    for (uint32_t Index = 0; IsNew && Index < View.counts.functions; ++Index)
      Named->second[View.functions[Index].name] = Index;
    pcc_range Sites = View.functions[Function].sites;
    for (const pcc_site &S : span(View.sites + Sites.first, Sites.count))
      if (S.kind == PCC_INLINED && Named->second.contains(S.name))
        addCallee(Loop, InUnit, Named->second[S.name]);
  }

  void addCounts(const Frame &F) {
    const pcc_unit &View = Counted.Units[F.unit];
    for (uint32_t Index = 0; Index < F.Blocks.size(); ++Index) {
      uint32_t Block = F.Function->blocks.first + Index;
      if (double Runs = F.Blocks[Index])
        forEachLoop(extended(around(F), F, Block, PCC_NONE), [&](LoopTally &Loop) {
          Loop.Totals.cycles += Runs * View.blocks[Block].quarter_cycles / 4;
          Loop.Totals.instructions += Runs * View.blocks[Block].instructions;
        });
    }
    forEachLoop(around(F), [&](LoopTally &Loop) { addCallee(Loop, F.unit, F.function); });
    for (uint32_t Index = 0; F.unit == Unit && Index < F.Loops.size(); ++Index) {
      uint32_t Number = F.Function->loops.first + Index;
      pcc_loop_summary &Totals = Loops[Number].Totals;
      Totals.entries += F.Loops[Index].entries;
      Totals.iterations += runs(F, View.loops[Number].body);
      Totals.early_exits += earlyExits(F, Number);
      Totals.longest = std::max(Totals.longest, F.Loops[Index].longest);
      if (F.kind == FRAME_SATURATED && F.Loops[Index].entries)
        Loops[Number].Unseen.insert("a run under more calls than the profiler follows");
    }
  }

  void addUnseen(const Frame &F) {
    const pcc_unit &View = Counted.Units[F.unit];
    for (const pcc_site &S : span(View.sites + F.Function->sites.first, F.Function->sites.count)) {
      RunCall Call = S.call == PCC_NONE ? RunCall() : F.Calls[S.call];
      bool Unseen = S.kind == PCC_OPAQUE ? runs(F, S.block) : S.kind == PCC_CALL && Call.unanswered;
      if (Unseen || Call.cycles)
        forEachLoop(extended(around(F), F, S.block, PCC_NONE), [&](LoopTally &Loop) {
          Loop.Totals.cycles += Call.cycles;
          if (Unseen)
            Loop.Unseen.insert(View.text + S.name);
        });
    }
  }

  /// The next load that reads what this one did, or 0.
  uint32_t repeatOf(uint32_t Number) const {
    pcc_item Site = Counted.site(Number);
    uint32_t Repeat = Counted.Units[Site.unit].sites[Site.index].repeat;
    return Repeat == PCC_NONE ? 0 : Number + Repeat - Site.index;
  }

  void addRecorded(RunEdge E) {
    while (repeatOf(E.source))
      E.source = repeatOf(E.source);
    for (; E.sink; E.sink = repeatOf(E.sink))
      addEdge({.source = Counted.site(E.source),
               .sink = Counted.site(E.sink),
               .storage = Counted.storage(E.storage),
               .kind = E.kind,
               .count = E.count},
              E.zone, E.late_depth, chainAt(E.source), chainAt(E.sink));
  }

  /// These never leave one call of the function, so they concern its own loops alone.
  void addScalarEdges(const Frame &F) {
    const pcc_unit &View = Counted.Units[Unit];
    pcc_range Edges = F.Function->scalar_edges;
    for (const pcc_scalar_edge &E : span(View.scalar_edges + Edges.first, Edges.count)) {
      uint32_t From = View.sites[E.source].block, To = View.sites[E.sink].block;
      // A source outside all loops may have run before a fork.
      if (!runs(F, To) || (!runs(F, From) && View.blocks[From].loop != PCC_NONE))
        continue;
      Chain Sink = extended({}, F, To, E.sink);
      if (E.zone % 2 && (E.zone / 2 >= Sink.size() ||
                         F.Loops[Sink[E.zone / 2].Loop - F.Function->loops.first].longest < 2))
        continue;
      addEdge({.source = {Unit, E.source},
               .sink = {Unit, E.sink},
               .storage = {Unit, E.storage},
               .kind = uint16_t(E.kind),
               .count = runs(F, To)},
              E.zone, /*LateDepth=*/0, extended({}, F, From, E.source), Sink);
    }
  }

  bool steps(pcc_item Site, uint32_t Loop) const {
    const pcc_unit &View = Counted.Units[Unit];
    return Site.unit == Unit && View.sites[Site.index].kind == PCC_STEP &&
           View.blocks[View.sites[Site.index].block].loop == Loop;
  }

  void addEdge(pcc_dependence D, size_t Zone, size_t LateDepth, const Chain &Source,
               const Chain &Sink) {
    auto Add = [&](const Level &At, pcc_reach Reach, uint32_t From, uint32_t To) {
      if (At.Unit != Unit)
        return;
      D.reach = Reach;
      D.source_through = From;
      D.sink_through = To;
      D.is_counter = (D.kind == PCC_WAR || steps(D.source, At.Loop)) &&
                     (D.kind == PCC_RAW || steps(D.sink, At.Loop));
      Loops[At.Loop].add(D);
    };
    D.is_early = true;
    size_t Common = std::min((Zone + 1) / 2, Sink.size());
    for (size_t Depth = 0; Depth < Common; ++Depth) {
      const Level &At = Sink[Depth];
      // The chains can differ only after a switch of stacks, which is unseen.
      bool Same =
          Depth < Source.size() && Source[Depth].Unit == At.Unit && Source[Depth].Loop == At.Loop;
      Add(At, Zone == 2 * Depth + 1 ? PCC_CARRIED : PCC_INTERNAL,
          Same ? Source[Depth].Through : uint32_t(PCC_NONE), At.Through);
    }
    for (size_t Depth = Common; Depth < Sink.size(); ++Depth)
      Add(Sink[Depth], PCC_INCOMING, PCC_NONE, Sink[Depth].Through);
    for (size_t Depth = Common; Depth < Source.size(); ++Depth) {
      D.is_early = Depth >= LateDepth;
      Add(Source[Depth], PCC_OUTGOING, Source[Depth].Through, PCC_NONE);
    }
  }

  const Run &Counted;
  uint32_t Unit;
  span<LoopTally> Loops;
  std::vector<Chain> Around; ///< For each frame, the loops of its callers.
  std::map<uint32_t, std::map<uint32_t, uint32_t>> ByName; ///< Each unit's functions.
};

int compareIdentity(const pcc_dependence &Left, const pcc_dependence &Right) {
  return std::memcmp(&Left, &Right, offsetof(pcc_dependence, count));
}

void mergeEqual(std::vector<pcc_dependence> &All) {
  std::ranges::sort(All, [](auto &Left, auto &Right) { return compareIdentity(Left, Right) < 0; });
  size_t Kept = 0;
  for (const pcc_dependence &D : All)
    if (Kept && !compareIdentity(All[Kept - 1], D))
      All[Kept - 1].count += D.count;
    else
      All[Kept++] = D;
  All.resize(Kept);
}

} // namespace

void LoopTally::add(const pcc_dependence &Dependence) {
  if (Dependences.size() == Dependences.capacity()) {
    mergeEqual(Dependences);
    Dependences.reserve(4 * Dependences.size());
  }
  Dependences.push_back(Dependence);
}

const pcc_loop_summary &LoopTally::summary() {
  mergeEqual(Dependences);
  CalleeList.clear();
  for (auto [Unit, Function] : Callees)
    CalleeList.push_back({Unit, Function});
  UnseenList.clear();
  for (const std::string &Name : Unseen)
    UnseenList.push_back(Name.c_str());
  Totals.dependences = Dependences.data();
  Totals.dependence_count = Dependences.size();
  Totals.callees = CalleeList.data();
  Totals.callee_count = CalleeList.size();
  Totals.unseen = UnseenList.data();
  Totals.unseen_count = UnseenList.size();
  return Totals;
}

void tallyLoops(const Run &Counted, uint32_t Unit, span<LoopTally> Loops) {
  RunTally(Counted, Unit, Loops).addAll();
}

double cyclesOf(const Run &Counted) {
  double Cycles = 0;
  for (const Frame &F : Counted.Frames) {
    const pcc_block *Block = Counted.Units[F.unit].blocks + F.Function->blocks.first;
    for (double Runs : F.Blocks)
      Cycles += Runs * Block++->quarter_cycles / 4;
    for (const RunCall &Call : F.Calls)
      Cycles += Call.cycles;
  }
  return Cycles;
}

} // namespace pcc
