// Finds the planned loops in the optimised module, and chooses their level in each nest.
#include "Effects/LibraryTable.h"
#include "Legality/Cost.h"
#include "Legality/Legality.h"
#include "Lowering/Lowering.h"
#include "Ordered/Hook.h"
#include "Ordered/Judging.h"
#include "Ordered/Ordered.h"

#include "llvm/IR/Verifier.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/MemoryBuffer.h"

using namespace llvm;
using namespace pcc;
using namespace pcc::ordered;

static cl::opt<std::string> PlansPath("pcc-ordered-plans", cl::value_desc("file"),
                                      cl::desc("The loops to run ahead and commit in order"));
static cl::list<std::string> MathFunctions("pcc-ordered-math", cl::value_desc("name"),
                                           cl::desc("The functions that only <math.h> declares"));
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
  explicit Chooser(std::vector<Plan> Plans) : Plans(std::move(Plans)) {}

  void visit(Function &F) {
    Analyses Known(F);
    for (Loop *L : Known.Loops)
      visit(*L, Known, /*IsCovered=*/false);
  }

  std::vector<Accepted> Chosen;
  json::Array Log;

private:
  const Plan *planAt(const DILocation *Place) const {
    auto Found = find_if(Plans, [&](const Plan &Each) {
      return Place && Each.Line == Place->getLine() && Each.Column == Place->getColumn() &&
             fromHex(Each.File) == Place->getFilename();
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

  void visit(Loop &L, Analyses &Known, bool IsCovered) {
    constexpr double CyclesBeforeAsking = 4000;
    const DILocation *Place = startOf(L);
    if (const Plan *Wanted = planAt(Place); Wanted && IsCovered) {
      Log.push_back(json::Object{{"id", Wanted->Id}, {"nested", true}});
    } else if (Wanted) {
      Judgement Found = judge(Paths, L, /*Predicts=*/false, Wanted->Forced);
      if (Found.Loop && !Wanted->Forced && isTooShort(L, Known, Found))
        Found = {json::Object{{"obstacle", Reason::SmallBound}, {"subject", ""}}};
      Found.Record["id"] = Wanted->Id;
      Log.push_back(std::move(Found.Record));
      if (Found.Loop) {
        int64_t First = Wanted->Forced ? 0 : 1 + int64_t(CyclesBeforeAsking / Found.Cycles);
        Chosen.push_back({std::move(Found.Loop), L.getHeader(), {Place, First, Wanted->Forced}});
        IsCovered = !Found.MayOverflow;
      }
    }
    for (Loop *Inner : L)
      visit(*Inner, Known, IsCovered);
  }

  std::vector<Plan> Plans;
  HotPaths Paths{/*Predicts=*/false};
};

} // namespace

static Error orderLoops(Module &M) {
  auto Text = errorOrToExpected(MemoryBuffer::getFile(PlansPath));
  if (!Text)
    return Text.takeError();
  auto Plans = json::parse<std::vector<Plan>>((*Text)->getBuffer());
  if (!Plans)
    return Plans.takeError();
  keepMathExtensions(M, StringSet<>(from_range, MathFunctions));
  // A region's own loops run on threads already.
  SmallVector<Function *> Hosts;
  for (Function &F : M)
    if (!F.isDeclarationForLinker() && forksOf(F).empty())
      Hosts.push_back(&F);
  // Each loop is copied before any is changed, since one may call another.
  Chooser Loops(std::move(*Plans));
  for (Function *Host : Hosts)
    Loops.visit(*Host);
  for (Accepted &Each : Loops.Chosen)
    hook(*Each.Loop, *Each.Header, Each.Given);
  if (!Loops.Chosen.empty())
    bindCalleesAtLoad(M);
  bool HasChanged = !Loops.Chosen.empty();
  Loops.Chosen.clear();
  if (std::string Fault; HasChanged) {
    raw_string_ostream Out(Fault);
    if (verifyModule(M, &Out))
      return createStringError("the stages of an ordered loop are malformed: " + Fault);
  }
  return writeToOutput(LogPath, [&](raw_ostream &Out) {
    Out << json::Value(std::move(Loops.Log));
    return Error::success();
  });
}

PreservedAnalyses OrderLoopsPass::run(Module &M, ModuleAnalysisManager &) {
  if (PlansPath.empty())
    return PreservedAnalyses::all();
  if (Error Failure = orderLoops(M))
    M.getContext().emitError(toString(std::move(Failure)));
  return PreservedAnalyses::none();
}
