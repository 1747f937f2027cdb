#include "Tasks/Screening.h"
#include "ForkedAnalysis.h"
#include "Verdicts.h"

#include <dlfcn.h>
#include <set>

using namespace llvm;

namespace pcc {

using LineAndColumn = std::pair<int64_t, int64_t>;

// LEAST_CYCLES in irgraph/plan/nests/prefilter.py.
static constexpr uint64_t TinyCycles = 40000;

/// Of a site's record or a verdict.
static LineAndColumn lineAndColumn(const json::Object &Record) {
  const json::Array &Position = *Record.getArray("position");
  return {Position[1].getAsInteger().value_or(0), Position[2].getAsInteger().value_or(0)};
}

/// Bookkeeping gets threads only beside another loop: see irgraph/plan/threads/choose.py.
static std::set<LineAndColumn> rewritableLoops(const json::Object &Listing, bool WithBookkeeping) {
  std::set<LineAndColumn> Places;
  for (const json::Value &Record : *Listing.getArray("loops"))
    if (const json::Object &Site = *Record.getAsObject();
        !Site.get("obstacle") && (WithBookkeeping || !Site.get("bookkeeping")))
      Places.insert(lineAndColumn(Site));
  return Places;
}

/// A nest may get threads in a new order, though none of its loops is legal as written.
static bool hasNest(const json::Object &Listing, const std::set<LineAndColumn> &Tiny = {}) {
  const json::Object *Outer = nullptr;
  for (const json::Value &Record : *Listing.getArray("loops")) {
    const json::Object *Next = Record.getAsObject(); // A function's loops are listed in order.
    if (Next->getString("form") == "call")
      continue;
    if (Outer && Outer->get("nest") && Next->getInteger("begin") < Outer->getInteger("last") &&
        !Tiny.contains(lineAndColumn(*Outer)))
      return true;
    Outer = Next;
  }
  return false;
}

/// No fewer than irgraph/plan/ordered.py asks about, in a file where nothing else gets threads.
static std::set<LineAndColumn> orderableLoops(const json::Object &Listing) {
  std::set<LineAndColumn> Places;
  for (const json::Value &Record : *Listing.getArray("loops"))
    if (const json::Object &Site = *Record.getAsObject();
        !Site.get("bookkeeping") && !Site.getArray("symbols")->empty())
      Places.insert(lineAndColumn(Site));
  return Places;
}

bool hasLoopToJudge(const json::Object &Listing) {
  return !orderableLoops(Listing).empty() || hasNest(Listing) ||
         !Listing.getArray("recursions")->empty();
}

static void *entryPoint(const std::string &Passes, const char *Name) {
  void *Library = dlopen(Passes.c_str(), RTLD_LAZY);
  return Library ? dlsym(Library, Name) : nullptr;
}

static auto isAmong(const std::set<LineAndColumn> &Loops) {
  return [&](const DILocation &At) { return Loops.contains({At.getLine(), At.getColumn()}); };
}

std::optional<json::Array> judgeRewritable(const json::Object &Listing, Module &M,
                                           const std::string &Passes, bool ReordersFloats) {
  void *Judge = entryPoint(Passes, "pccJudgeLoops");
  if (!Judge)
    return std::nullopt;
  std::set<LineAndColumn> Loops = rewritableLoops(Listing, true);
  SmallVector<Function *> Holders;
  for (Function &F : M)
    if (holdsLoop(F, isAmong(Loops)))
      Holders.push_back(&F);
  StringSet<> MathFunctions;
  for (const json::Value &Name : *Listing.getArray("math_functions"))
    MathFunctions.insert(*Name.getAsString());
  json::Array Verdicts;
  reinterpret_cast<decltype(&pccJudgeLoops)>(Judge)(M, Holders, MathFunctions, ReordersFloats,
                                                    Verdicts);
  return Verdicts;
}

/// The places at which every verdict has a tiny bound on its work.
static std::set<LineAndColumn> tinyLoops(const json::Array &Verdicts) {
  std::set<LineAndColumn> Tiny, Others;
  for (const json::Value &Record : Verdicts) {
    const json::Object &Verdict = *Record.getAsObject();
    auto Cycles = Verdict.getObject("shape")->getNumber("most_cycles");
    (Cycles && *Cycles < TinyCycles ? Tiny : Others).insert(lineAndColumn(Verdict));
  }
  std::erase_if(Tiny, [&](LineAndColumn Place) { return Others.contains(Place); });
  return Tiny;
}

bool mayHaveCandidate(const json::Object &Listing, const json::Array &Verdicts) {
  auto IsPromised = [](const json::Value &Record) { return Record.getAsObject()->get("promised"); };
  std::set<LineAndColumn> Loops = rewritableLoops(Listing, false);
  auto IsCandidate = [&](const json::Value &Record) {
    const json::Object *Pipeline = Record.getAsObject()->getObject("pipeline");
    const json::Object &Verdict = Pipeline ? *Pipeline->getObject("rows") : *Record.getAsObject();
    return Verdict.get("threading") && !Verdict.getObject("shape")->get("too_small") &&
           Loops.contains(lineAndColumn(Verdict));
  };
  return hasNest(Listing, tinyLoops(Verdicts)) || any_of(*Listing.getArray("loops"), IsPromised) ||
         any_of(Verdicts, IsCandidate);
}

json::Array surveyOrderable(const json::Object &Listing, const json::Array &Verdicts, Module &M,
                            const std::string &Passes) {
  std::set<LineAndColumn> Loops = orderableLoops(Listing);
  // A loop that is legal in every instance, and rewritable, was too small for threads.
  std::set<LineAndColumn> Legal = rewritableLoops(Listing, false);
  for (const json::Value &Record : Verdicts)
    if (Record.getAsObject()->get("obstacle"))
      Legal.erase(lineAndColumn(*Record.getAsObject()));
  std::erase_if(Loops, [&](LineAndColumn Place) { return Legal.contains(Place); });
  json::Array Surveys;
  reinterpret_cast<decltype(&pccSurveyLoops)>(entryPoint(Passes, "pccSurveyLoops"))(
      M, isAmong(Loops), Surveys);
  return Surveys;
}

bool mayHaveTasks(const json::Object &Listing, Module &M, const std::string &Passes) {
  std::set<int64_t> Lines;
  for (const json::Value &Record : *Listing.getArray("recursions"))
    Lines.insert(Record.getAsObject()->getInteger("defined_on").value_or(0));
  return !Lines.empty() && reinterpret_cast<decltype(&pccMayHaveTasks)>(
                               entryPoint(Passes, "pccMayHaveTasks"))(M, Lines);
}

} // namespace pcc
