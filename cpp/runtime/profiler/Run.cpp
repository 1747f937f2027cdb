#include "Run.h"

#include <algorithm>
#include <cstring>
#include <numeric>
#include <string>

using std::span;

namespace pcc {

static void require(bool Holds) {
  if (!Holds)
    throw BadProfile("it is damaged: its records do not fit together");
}

template <typename Record>
static span<const Record> take(span<const uint64_t> &Words, size_t Count) {
  require(Count <= Words.size_bytes() / sizeof(Record));
  span Taken(reinterpret_cast<const Record *>(Words.data()), Count);
  Words = Words.subspan((Taken.size_bytes() + 7) / 8);
  return Taken;
}

static bool holds(pcc_range Range, uint32_t Index) { return Index - Range.first < Range.count; }

static bool within(pcc_range Inner, pcc_range Outer) {
  return Inner.first >= Outer.first &&
         uint64_t(Inner.first) + Inner.count <= uint64_t(Outer.first) + Outer.count;
}

static void checkFunction(const pcc_unit &Unit, uint32_t Index) {
  const pcc_function &F = Unit.functions[Index];
  const pcc_unit_counts &All = Unit.counts;
  require(within(F.fingerprint.constants, {0, All.constants}) && F.name < All.text &&
          F.source_name < All.text && within(F.scalar_edges, {0, All.scalar_edges}) &&
          within(F.blocks, {0, All.blocks}));
  for (uint32_t Number = F.loops.first; holds(F.loops, Number); ++Number) {
    const pcc_loop &L = Unit.loops[Number];
    require(within(L.fingerprint.constants, {0, All.constants}) && within(L.sites, F.sites) &&
            L.place.file < All.text && L.function == Index && holds(F.blocks, L.body) &&
            (L.parent == PCC_NONE || (holds(F.loops, L.parent) && L.parent < Number)));
  }
  for (const pcc_block &B : span(Unit.blocks + F.blocks.first, F.blocks.count))
    require(B.loop == PCC_NONE || holds(F.loops, B.loop));
  for (uint32_t Number = F.sites.first; holds(F.sites, Number); ++Number) {
    const pcc_site &S = Unit.sites[Number];
    require(S.repeat == PCC_NONE || (holds(F.sites, S.repeat) && S.repeat > Number));
    require(S.place.file < All.text && S.name < All.text && S.function == Index &&
            holds(F.blocks, S.block) && (S.call == PCC_NONE || S.call < F.calls));
  }
  for (const auto &E : span(Unit.scalar_edges + F.scalar_edges.first, F.scalar_edges.count))
    require(holds(F.sites, E.source) && holds(F.sites, E.sink) && E.storage < All.storages &&
            E.kind <= PCC_WAW);
}

static void checkUnit(const pcc_unit &Unit) {
  const pcc_unit_counts &All = Unit.counts;
  require(All.source < All.text && All.summaries < All.text && Unit.text[All.text - 1] == 0);
  // The functions cover the loops and the sites, so checking them checks all.
  pcc_range Loops{0, All.loops}, Sites{0, All.sites};
  auto Consume = [](pcc_range &Left, pcc_range Part) {
    require(Part.first == Left.first && Part.count <= Left.count);
    Left = {Left.first + Part.count, Left.count - Part.count};
  };
  for (uint32_t Index = 0; Index < All.functions; ++Index) {
    Consume(Loops, Unit.functions[Index].loops);
    Consume(Sites, Unit.functions[Index].sites);
    checkFunction(Unit, Index);
  }
  require(!Loops.count && !Sites.count);
  for (const pcc_storage &S : span(Unit.storages, All.storages))
    require(S.kind <= PCC_STATIC && S.name < All.text && S.function_name < All.text);
  for (const pcc_file &F : span(Unit.files, All.files))
    require(F.path < All.text && F.sha256 < All.text);
}

std::vector<uint64_t> asWords(std::string_view Bytes) {
  std::vector<uint64_t> Words((Bytes.size() + 7) / 8);
  std::ranges::copy(Bytes, reinterpret_cast<char *>(Words.data()));
  return Words;
}

pcc_unit takeUnit(span<const uint64_t> &Words) {
  pcc_unit Unit;
  require(Words.size_bytes() >= sizeof Unit.counts);
  take<char>(Words, view_unit(reinterpret_cast<const char *>(Words.data()), &Unit));
  checkUnit(Unit);
  return Unit;
}

static RunHeader checkedHeader(std::string_view Bytes, span<const uint64_t> Words) {
  RunHeader Header{};
  if (!std::string_view(PROFILE_MAGIC).starts_with(Bytes.substr(0, sizeof Header.magic)))
    throw BadProfile("it is not a profile that pcc wrote");
  if (Bytes.size() < sizeof Header)
    throw BadProfile("it is truncated to " + std::to_string(Bytes.size()) + " bytes");
  std::memcpy(&Header, Bytes.data(), sizeof Header);
  if (Header.version != PROFILE_VERSION)
    throw BadProfile("it has format version " + std::to_string(Header.version) +
                     ", and this pcc reads version " + std::to_string(PROFILE_VERSION));
  if (Bytes.size() < Header.size)
    throw BadProfile("it is truncated to " + std::to_string(Bytes.size()) + " of " +
                     std::to_string(Header.size) + " bytes");
  span Summed = Words.subspan(offsetof(RunHeader, units) / 8);
  if (Bytes.size() != Header.size || std::accumulate(Summed.begin(), Summed.end(), uint64_t(0),
                                                     add_to_checksum) != Header.checksum)
    throw BadProfile("it is damaged: its checksum does not match");
  return Header;
}

Run::Run(std::string_view Bytes) : Words(asWords(Bytes)) {
  RunHeader Header = checkedHeader(Bytes, Words);
  Exhausted = Header.exhausted;
  span<const uint64_t> Rest = span(Words).subspan(sizeof Header / 8);
  while (Units.size() < Header.units) {
    const char *Start = reinterpret_cast<const char *>(Rest.data());
    Units.push_back(takeUnit(Rest));
    UnitBytes.emplace_back(Start, reinterpret_cast<const char *>(Rest.data()));
    RanMuted.push_back(take<char>(Rest, Units.back().counts.functions).data());
    FirstStorages.push_back(NextStorage);
    NextStorage += Units.back().counts.storages;
  }
  while (Frames.size() < Header.frames)
    takeFrame(Rest);
  Edges = take<RunEdge>(Rest, Header.edges);
  require(Rest.empty());
  for (const RunEdge &E : Edges)
    require(E.source && E.source < NextSite && E.sink && E.sink < NextSite &&
            E.storage < NextStorage && E.kind <= PCC_WAW);
}

void Run::takeFrame(span<const uint64_t> &Rest) {
  RunFrame Head = take<RunFrame>(Rest, 1).front();
  require(Head.unit < Units.size() && Head.function < Units[Head.unit].counts.functions &&
          Head.context < NextSite);
  const pcc_function &F = Units[Head.unit].functions[Head.function];
  require(F.sites.count < PCC_NONE - NextSite);
  Frames.push_back({Head, &F, NextSite, take<uint64_t>(Rest, F.blocks.count),
                    take<RunLoop>(Rest, F.loops.count), take<RunCall>(Rest, F.calls)});
  NextSite += F.sites.count;
}

const Frame &Run::frameOf(uint32_t Site) const {
  return std::ranges::upper_bound(Frames, Site, {}, &Frame::FirstSite)[-1];
}

pcc_item Run::site(uint32_t Number) const {
  const Frame &Holder = frameOf(Number);
  return {Holder.unit, Holder.Function->sites.first + Number - Holder.FirstSite};
}

pcc_item Run::storage(uint32_t Number) const {
  if (!Number)
    return {PCC_NONE, 0};
  auto First = std::ranges::upper_bound(FirstStorages, Number) - 1;
  return {uint32_t(First - FirstStorages.begin()), Number - *First};
}

} // namespace pcc
