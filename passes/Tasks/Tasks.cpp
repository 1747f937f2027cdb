#include "Tasks/Tasks.h"
#include "Algorithms.h"
#include "Ordered/Descriptors.h"
#include "Ordered/Iteration.h"
#include "Tasks/Gate.h"
#include "Tasks/Prefetching.h"
#include "runtime/tasks/pcc_tasks.h"

#include "llvm/IR/PatternMatch.h"
#include "llvm/Support/Path.h"

using namespace llvm;
using namespace pcc::tasks;

namespace pcc {

static bool callsItself(const Function &F) {
  return F.getSubprogram() && any_of(F.users(), [&](const User *Each) {
           const auto *Call = dyn_cast<CallBase>(Each);
           return Call && Call->getCalledOperand() == &F && Call->getFunction() == &F;
         });
}

static bool anyInstruction(Copies &Copied, function_ref<bool(Instruction &)> Holds) {
  return any_of(Copied.ByOriginal,
                [&](auto Each) { return any_of(instructions(*Each.second), Holds); });
}

static bool calls(Copies &Copied, StringRef Name) {
  return anyInstruction(Copied, [&](Instruction &I) { return isCallTo(I, Name); });
}

/// Whether one call steps down a matrix that it may write, by a multiple of a parameter that it
/// passes on, and another steps only along a row. Claims cannot hold such blocks, and the checks at
/// run time might find that late.
static bool writesQuadrants(Function &Leaf) {
  ordered::Analyses Known(Leaf);
  ScalarEvolution &Evolution = Known.Evolution;
  auto SplitsBothWays = [&](Argument &Matrix) {
    bool StepsDown = false, StepsAlong = false;
    for (User *Each : Leaf.users()) {
      auto &Call = *cast<CallInst>(Each);
      const SCEV *Given = Evolution.getSCEV(Call.getArgOperand(Matrix.getArgNo()));
      // A last call may have become a loop.
      SmallVector<const Value *> Sources;
      getUnderlyingObjects(Call.getArgOperand(Matrix.getArgNo()), Sources);
      if (!is_contained(Sources, &Matrix))
        continue;
      const SCEV *Offset = Evolution.removePointerBase(Given);
      bool HasWidth = SCEVExprContains(Offset, [&](const SCEV *Part) {
        const auto *Named = dyn_cast<SCEVUnknown>(Part);
        const auto *Width = Named ? dyn_cast<Argument>(Named->getValue()) : nullptr;
        return Width && Call.getArgOperand(Width->getArgNo()) == Width;
      });
      (HasWidth ? StepsDown : StepsAlong) |= !isa<SCEVConstant>(Offset);
    }
    return StepsDown && StepsAlong;
  };
  return any_of(Leaf.args(), [&](Argument &Each) {
    return Each.getType()->isPointerTy() && !Each.onlyReadsMemory() && SplitsBothWays(Each);
  });
}

/// Returns the flags that the copies need, or throws an obstacle.
static uint64_t judge(Function &F, Copies &Copied, bool Predicts) {
  if (F.isInterposable() || F.hasOptNone())
    throw Obstacle(Reason::UnknownCall, F.getName());
  // A record holds a copy of such an argument.
  for (Argument &Each : F.args())
    if (Each.hasByValAttr() && Each.getParamAlign().valueOrOne() > CallRecord::Alignment)
      throw Obstacle(Reason::UnknownCall, F.getName());
  Function &Leaf = Copied.of(F);
  if (!hasParallelCalls(Leaf, Predicts))
    throw Copied.FirstRare && !callsItself(Leaf) ? *Copied.FirstRare
                                                 : Obstacle(Reason::DependentCalls);
  if (Instruction *Store = findMessage(Leaf))
    throw Obstacle(Reason::DependentCalls, "", Store);
  if (!Predicts && anyInstruction(Copied, writesOutside) && writesQuadrants(Leaf))
    throw Obstacle(Reason::WritesQuadrants);
  bool Allocates = calls(Copied, "__pcc_task_allocate");
  if (Allocates != calls(Copied, "__pcc_task_free"))
    throw Obstacle(Reason::KeepsAllocations);
  if (Allocates)
    return __pcc_tasks_allocate | __pcc_tasks_claim;
  return anyInstruction(Copied, writesOutside) ? __pcc_tasks_claim : 0;
}

static json::Object recordOf(const Obstacle &Why) {
  json::Array Places;
  for (const DILocation *Each : Why.Places)
    Places.push_back(json::Array{toHex(Each->getFilename()), Each->getLine(), Each->getColumn()});
  return json::Object{{"obstacle", Why.Code},
                      {"subject", json::isUTF8(Why.Subject) ? Why.Subject : ""},
                      {"places", std::move(Places)}};
}

static json::Object recordOf(uint64_t Flags) {
  return json::Object{{"writes", (Flags & __pcc_tasks_claim) != 0}};
}

static std::string fileOf(const DIScope &Scope) {
  return toHex(sys::path::filename(Scope.getFilename()));
}

static json::Object placed(json::Object Record, const Function &F) {
  Record["file"] = fileOf(*F.getSubprogram());
  Record["line"] = F.getSubprogram()->getLine();
  return Record;
}

/// What `Recursion.key` may call a sort. Clang numbers lambdas as it comes to need their names, so
/// the places of the calls stand in for a symbol with such a number.
static SmallVector<std::string, 1> symbolsOf(const Function &F) {
  PlaceList Calls;
  if (SmallPtrSet<const Function *, 4> Seen; F.getName().contains("$_"))
    addOutermostCalls(nullptr, F, Seen, Calls);
  SmallVector<std::string, 1> Symbols{json::fixUTF8(F.getName())};
  if (!libraryHeader(F.getSubprogram()->getFilename()).empty())
    for (const DILocation *Each : Calls)
      Symbols.push_back(fileOf(*Each->getScope()) + ":" + utostr(Each->getLine()));
  return Symbols;
}

json::Array surveyRecursions(Module &M, const std::set<int64_t> &Lines) {
  SmallVector<Function *> Wanted; // A survey adds functions for a while.
  for (Function &F : M)
    if (callsItself(F) && Lines.contains(F.getSubprogram()->getLine()))
      Wanted.push_back(&F);
  ordered::Definitions Bodies(M);
  json::Array Surveys;
  for (Function *F : Wanted) {
    Copies Copied(Bodies);
    json::Object Record;
    try {
      Record = placed(recordOf(judge(*F, Copied, /*Predicts=*/true)), *F);
    } catch (const Obstacle &Why) {
      Record = placed(recordOf(Why), *F);
    }
    for (std::string &Symbol : symbolsOf(*F)) {
      Record["symbol"] = std::move(Symbol);
      Surveys.push_back(json::Object(Record));
    }
  }
  return Surveys;
}

struct Recursions::Accepted {
  Function &Original;
  CallRecord Layout;
  GlobalVariable *Described;
  bool IsSort;
  SmallPtrSet<Function *, 8> Inside;
};

/// Whether its first two parameters are pointers whose distance it takes.
static bool startsWithRange(Function &F) {
  using namespace PatternMatch;
  return F.arg_size() >= 2 && any_of(F.getEntryBlock(), [&](Instruction &I) {
           return match(
               &I, m_Sub(m_PtrToInt(m_Specific(F.getArg(1))), m_PtrToInt(m_Specific(F.getArg(0)))));
         });
}

/// The copies that may reach a split, and the function that joins.
static SmallPtrSet<Function *, 8> switchingFunctions(Function &Leaf, Function &Joins) {
  SmallSetVector<Function *, 8> Found;
  Found.insert(&Leaf);
  Found.insert(&Joins);
  for (size_t Next = 0; Next < Found.size(); ++Next)
    for (User *Call : Found[Next]->users())
      Found.insert(cast<Instruction>(Call)->getFunction());
  return {Found.begin(), Found.end()};
}

json::Object Recursions::accept(Function &F, const json::Object &Plan) {
  ordered::Definitions Bodies(*F.getParent());
  Copies Copied(Bodies);
  uint64_t Flags = judge(F, Copied, /*Predicts=*/false);
  Function &Leaf = Copied.of(F);
  CallRecord Layout(F);
  bool IsLibrarys = Plan.get("symbol");
  if (IsLibrarys && startsWithRange(F))
    Flags |= __pcc_tasks_sort;
  if (Flags & __pcc_tasks_claim && !IsLibrarys && mayBacktrack(Leaf))
    Flags |= __pcc_tasks_shift;
  Split Parts = split(Leaf, Layout);
  Copied.own(*Parts.Code);
  Copied.own(*Parts.Joins);
  if (!Parts.Shared.empty())
    Flags |= __pcc_tasks_claim;

  bool Claims = Flags & __pcc_tasks_claim;
  auto Switching = switchingFunctions(Leaf, *Parts.Joins);
  Guards Tests(Flags, Claims || calls(Copied, "__pcc_leave_tasks"));
  Tests.add(*Parts.Code, Parts.Shared, Switching);
  for (auto [Original, Copy] : Copied.ByOriginal)
    if (uint64_t Slowdown = Tests.add(*Copy, {}, Switching); Copy == &Leaf)
      Flags |= Slowdown * __pcc_tasks_handicap;
  leaveAtMixedZeros(*Parts.Joins);
  if (Claims)
    prefetchForSiblings(Leaf);
  else // Nothing reads the permits, which then need no register.
    for (auto [Original, Copy] : Copied.ByOriginal)
      permitsOf(*Copy)->replaceAllUsesWith(PoisonValue::get(permitsOf(*Copy)->getType()));
  addPolls(Copied, Leaf, *Parts.Code);

  if (Plan.getBoolean("forced") == true)
    Flags |= __pcc_tasks_insist;
  GlobalVariable *Site = ordered::defineSite(Leaf, fromHex(Plan.getString("file").value_or("")),
                                             Plan.getInteger("line").value_or(0));
  auto New =
      std::make_unique<Accepted>(Accepted{F,
                                          Layout,
                                          describe(Leaf, *Site, Copied, *Parts.Code, Layout, Flags),
                                          (Flags & __pcc_tasks_sort) != 0,
                                          {}});
  New->Inside.insert_range(make_first_range(Copied.ByOriginal));
  Chosen.push_back(std::move(New));
  Copied.keep();
  return recordOf(Flags);
}

static bool isPlanFor(const json::Object &Plan, const json::Object &Place,
                      ArrayRef<std::string> Symbols) {
  if (std::optional<StringRef> Symbol = Plan.getString("symbol"))
    return is_contained(Symbols, *Symbol);
  return Plan.getString("file") == Place.getString("file") &&
         Plan.getInteger("line") == Place.getInteger("line");
}

Recursions::Recursions(ArrayRef<Function *> Hosts, const json::Array *Plans) : Hosts(Hosts) {
  for (Function *F : Plans ? Hosts : ArrayRef<Function *>()) {
    if (!callsItself(*F))
      continue;
    json::Object Place = placed({}, *F);
    auto Symbols = symbolsOf(*F);
    std::optional<json::Object> Outcome;
    for (const json::Value &Each : *Plans) {
      const json::Object *Plan = Each.getAsObject();
      if (!Plan || !isPlanFor(*Plan, Place, Symbols))
        continue;
      try {
        if (!Outcome)
          Outcome = placed(accept(*F, *Plan), *F);
      } catch (const Obstacle &Why) {
        Outcome = placed(recordOf(Why), *F);
      }
      json::Object Record = *Outcome;
      for (const auto &[Name, Value] : *Plan)
        Record[Name] = Value;
      Log.push_back(std::move(Record));
    }
  }
}

Recursions::~Recursions() = default;

void Recursions::connect() {
  for (const auto &Each : Chosen) {
    SmallPtrSet<Function *, 32> Outside(from_range, Hosts);
    for (Function *F : Each->Inside)
      Outside.erase(F);
    addGate(Each->Original, *Each->Described, Each->Layout, Outside, Each->IsSort);
  }
}

} // namespace pcc
