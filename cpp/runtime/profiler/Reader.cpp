/// The C interface of pcc_profile.h.

#include "Tally.h"

#include <algorithm>
#include <deque>
#include <map>
#include <memory>

using namespace pcc;

namespace {

struct Build {
  std::vector<std::unique_ptr<Run>> Runs;
  double Cycles = 0;
  std::map<uint32_t, std::vector<LoopTally>> Tallies; ///< Of the units that were asked about.
};

struct KeptUnit {
  std::vector<uint64_t> Words;
  pcc_unit View;
};

} // namespace

struct pcc_profile {
  std::deque<Build> Builds;
  std::deque<KeptUnit> Kept;
  std::string Complaint;
};

pcc_profile *pcc_profile_new() { return new pcc_profile; }

void pcc_profile_free(pcc_profile *Profile) { delete Profile; }

const char *pcc_profile_add_run(pcc_profile *Profile, const char *Bytes, size_t Size) {
  try {
    auto Added = std::make_unique<Run>(std::string_view(Bytes, Size));
    auto Same = std::ranges::find_if(Profile->Builds, [&](const Build &Known) {
      return Known.Runs.front()->UnitBytes == Added->UnitBytes;
    });
    Build &Into = Same == Profile->Builds.end() ? Profile->Builds.emplace_back() : *Same;
    Into.Cycles += cyclesOf(*Added);
    Into.Tallies.clear();
    Into.Runs.push_back(std::move(Added));
    return nullptr;
  } catch (const BadProfile &Cause) {
    Profile->Complaint = Cause.what();
    return Profile->Complaint.c_str();
  }
}

const pcc_unit *pcc_profile_keep_unit(pcc_profile *Profile, const char *Bytes, size_t Size) {
  try {
    KeptUnit &Unit = Profile->Kept.emplace_back();
    Unit.Words = asWords({Bytes, Size});
    std::span<const uint64_t> Words = Unit.Words;
    Unit.View = takeUnit(Words);
    return &Unit.View;
  } catch (const BadProfile &) {
    return nullptr;
  }
}

size_t pcc_profile_builds(const pcc_profile *Profile) { return Profile->Builds.size(); }

double pcc_profile_cycles(const pcc_profile *Profile, size_t Number) {
  return Profile->Builds[Number].Cycles;
}

const pcc_unit *pcc_profile_unit(const pcc_profile *Profile, size_t Number, uint32_t Unit) {
  const std::vector<pcc_unit> &Units = Profile->Builds[Number].Runs.front()->Units;
  return Unit < Units.size() ? &Units[Unit] : nullptr;
}

int pcc_profile_ran_muted(const pcc_profile *Profile, size_t Number, uint32_t Unit,
                          uint32_t Function) {
  return std::ranges::any_of(Profile->Builds[Number].Runs,
                             [&](const auto &Each) { return Each->RanMuted[Unit][Function] != 0; });
}

const pcc_loop_summary *pcc_profile_loop(pcc_profile *Profile, size_t Number, uint32_t Unit,
                                         uint32_t Loop) {
  Build &Merged = Profile->Builds[Number];
  auto [Loops, IsNew] =
      Merged.Tallies.try_emplace(Unit, pcc_profile_unit(Profile, Number, Unit)->counts.loops);
  if (IsNew)
    for (const auto &Counted : Merged.Runs)
      tallyLoops(*Counted, Unit, Loops->second);
  return &Loops->second[Loop].summary();
}
