// Finds the planned loops in the optimised module, and chooses their level in each nest.
#include "Lowering/OrderLoops.h"
#include "Algorithms.h"
#include "Effects/LibraryTable.h"
#include "Legality/Cost.h"
#include "Lowering/Lowering.h"
#include "Ordered/Hook.h"
#include "Ordered/Judging.h"
#include "Ordered/Positions.h"
#include "Records/Recording.h"
#include "Tasks/Tasks.h"

#include "llvm/IR/Verifier.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/MemoryBuffer.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace pcc;
using namespace pcc::ordered;

static cl::opt<std::string> PlansPath("pcc-ordered-plans", cl::value_desc("file"),
                                      cl::desc("The loops to run ahead and commit in order"));
static cl::opt<std::string> LogPath("pcc-ordered-log", cl::value_desc("file"),
                                    cl::desc("Log what becomes of those loops"));

namespace {

struct Plan {
  int64_t Id, Line, Column;
  std::string File;
  bool Forced;
};

bool fromJSON(const json::Value &Record, Plan &Result, json::Path Path) {
  json::ObjectMapper Fields(Record, Path);
  return Fields && Fields.map("id", Result.Id) && Fields.map("file", Result.File) &&
         Fields.map("line", Result.Line) && Fields.map("column", Result.Column) &&
         Fields.map("forced", Result.Forced);
}

struct Accepted {
  std::unique_ptr<Slices> Loop;
  BasicBlock *Header;
  Terms Given;
};

class Chooser {
public:
  Chooser(Module &M, const json::Object &Given, std::vector<Plan> Plans, OtherFiles *Others)
      : Plans(std::move(Plans)), Waiting(placesIn(Others ? Given.getArray("waiting") : nullptr)),
        ForcesWaiting(Given.getBoolean("forced").value_or(false)), OfFile(M), OfProgram(M, Others) {
  }

  void visit(Function &F) {
    // If an iteration may not fit its logs, the next level stands by. Each costs compile time.
    constexpr int MostLevels = 2;
    Analyses Known(F);
    for (Loop *L : Known.Loops)
      visit(*L, Known, MostLevels);
  }

  void hookAll() {
    for (Accepted &Each : Chosen)
      hook(*Each.Loop, *Each.Header, Each.Given);
  }
  bool hasChosen() const { return !Chosen.empty(); }

  Ordering Result;

private:
  const Plan *planAt(const DILocation *Place) const {
    auto Found = find_if(Plans, [&](const Plan &Each) {
      return Place && Each.Line == Place->getLine() && Each.Column == Place->getColumn() &&
             fromHex(Each.File) == sys::path::filename(Place->getFilename());
    });
    return Found == Plans.end() ? nullptr : &*Found;
  }

  /// Unrolling and inlining show the trips of many loops that the source left open.
  static bool isTooShort(const Loop &L, Analyses &Known, const Judgement &Found) {
    constexpr unsigned FewestTrips = 4;
    unsigned Trips = Known.Evolution.getSmallConstantMaxTripCount(&L);
    return Trips && (Trips < FewestTrips ||
                     (!Found.Loop->Usual.IsGuessed && Trips * Found.Cycles < LeastCyclesPerEntry));
  }

  static Judgement judgeFinal(HotPaths &Paths, Loop &L, Analyses &Known, bool Forced) {
    Judgement Found = judge(Paths, L, /*Predicts=*/false, Forced);
    if (Found.Loop && !Forced && isTooShort(L, Known, Found))
      return {json::Object{{"obstacle", Reason::SmallBound}, {"subject", ""}}};
    return Found;
  }

  void note(json::Object Record, const DILocation &Place, const Plan *Wanted) {
    if (Wanted)
      Record["id"] = Wanted->Id;
    Record["file"] = toHex(Place.getFilename());
    Record["line"] = Place.getLine();
    Record["column"] = Place.getColumn();
    Record["function"] = json::fixUTF8(Place.getScope()->getSubprogram()->getName());
    Result.Log.push_back(std::move(Record));
  }

  /// Returns how many levels of loops inside it may still get stages.
  int choose(Loop &L, Analyses &Known, const DILocation &Place, const Plan *Wanted, int Levels) {
    constexpr double CyclesBeforeAsking = 4000;
    bool Forced = Wanted ? Wanted->Forced : ForcesWaiting;
    std::optional<Judgement> Found;
    if (isAmong(&Place, Waiting) && Across.of(L).IsForeign)
      Found = judgeFinal(Across, L, Known, Forced);
    if (Wanted && !(Found && Found->Loop))
      Found = judgeFinal(Within, L, Known, Forced);
    if (!Found)
      return Levels;
    note(std::move(Found->Record), Place, Wanted);
    if (!Found->Loop)
      return Levels;
    Result.UsesOtherFiles |= !Found->Loop->Copy.Files.empty();
    int64_t First = Forced ? 0 : 1 + int64_t(CyclesBeforeAsking / Found->Cycles);
    Chosen.push_back({std::move(Found->Loop), L.getHeader(), {&Place, First, Forced}});
    return Found->MayOverflow ? Levels - 1 : 0;
  }

  void visit(Loop &L, Analyses &Known, int Levels) {
    auto Starts = placesOf(L);
    erase_if(Starts, [&](const DILocation *At) { return !planAt(At) && !isAmong(At, Waiting); });
    std::ranges::stable_partition(Starts, [&](const DILocation *At) { return planAt(At); });
    const DILocation *Place = Starts.empty() ? nullptr : Starts.front();
    const Plan *Wanted = planAt(Place);
    size_t Noted = Result.Log.size();
    if (Place && Levels)
      Levels = choose(L, Known, *Place, Wanted, Levels);
    else if (Place)
      note(json::Object{{"nested", true}}, *Place, Wanted);
    // Calls that share a copy of an algorithm share its fate.
    for (size_t Other = 1; Other < Starts.size() && Noted < Result.Log.size(); ++Other)
      if (const Plan *Own = planAt(Starts[Other]); Own || !Wanted)
        note(*Result.Log[Noted].getAsObject(), *Starts[Other], Own);
    for (Loop *Inner : L)
      visit(*Inner, Known, Levels);
  }

  std::vector<Plan> Plans;
  std::set<LineAndColumn> Waiting;
  bool ForcesWaiting;
  Definitions OfFile, OfProgram;
  HotPaths Within{OfFile, /*Predicts=*/false}, Across{OfProgram, /*Predicts=*/false};
  std::vector<Accepted> Chosen;
};

} // namespace

Expected<Ordering> pcc::orderLoops(Module &M, const json::Object &Terms, OtherFiles *Others) {
  std::vector<Plan> Plans;
  json::Path::Root Root("plans");
  if (const json::Value *Listed = Terms.get("plans"); Listed && !fromJSON(*Listed, Plans, Root))
    return Root.getError();
  if (Plans.empty() && !Others && !Terms.get("recursions"))
    return Ordering();
  keepMathExtensions(M, Terms.getArray("math_functions"));
  // A region's own loops run on threads already.
  SmallVector<Function *> Hosts;
  for (Function &F : M)
    if (!F.isDeclarationForLinker() && forksOf(F).empty())
      Hosts.push_back(&F);
  // Each loop is copied before any is changed, since one may call another.
  Chooser Loops(M, Terms, std::move(Plans), Others);
  for (Function *Host : Hosts)
    Loops.visit(*Host);
  if (Others && !Loops.Result.UsesOtherFiles)
    return std::move(Loops.Result);
  Recursions Tasks(Hosts, Terms.getArray("recursions"));
  Loops.Result.Recursions = std::move(Tasks.Log);
  if (!Loops.hasChosen() && !Tasks.hasChosen())
    return std::move(Loops.Result);
  Loops.hookAll();
  settlePositions(M);
  Tasks.connect();
  bindCalleesAtLoad(M);
  std::string Fault;
  if (raw_string_ostream Out(Fault); verifyModule(M, &Out))
    return createStringError("the code for an ordered loop or a recursion is malformed: " + Fault);
  return std::move(Loops.Result);
}

static Error followPlans(Module &M) {
  auto Text = errorOrToExpected(MemoryBuffer::getFile(PlansPath));
  if (!Text)
    return Text.takeError();
  Expected<json::Value> Parsed = json::parse((*Text)->getBuffer());
  if (!Parsed)
    return Parsed.takeError();
  const json::Object &Terms = *Parsed->getAsObject();
  if (Terms.get("waiting"))
    startRecord(M, Terms);
  Expected<Ordering> Done = orderLoops(M, Terms, nullptr);
  if (!Done)
    return Done.takeError();
  return writeToOutput(LogPath, [&](raw_ostream &Out) {
    Out << json::Value(
        json::Object{{"loops", std::move(Done->Log)}, {"recursions", std::move(Done->Recursions)}});
    return Error::success();
  });
}

void pcc::addLastPasses(ModulePassManager &Passes) {
  Passes.addPass(LowerForksPass());
  Passes.addPass(OutlineAttemptsPass());
}

PreservedAnalyses OrderLoopsPass::run(Module &M, ModuleAnalysisManager &) {
  if (PlansPath.empty())
    return PreservedAnalyses::all();
  if (Error Failure = followPlans(M))
    M.getContext().emitError(toString(std::move(Failure)));
  return PreservedAnalyses::none();
}
