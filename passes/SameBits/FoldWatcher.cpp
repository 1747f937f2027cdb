#include "SameBits/FoldWatcher.h"

#include "llvm/Analysis/LazyCallGraph.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/BinaryFormat/Dwarf.h"

using namespace llvm;
using namespace pcc;

// No source variable has such a name. The operation's kind and column follow.
static constexpr StringLiteral WitnessPrefix = "pcc witness ";
static constexpr StringLiteral FullUnroll = "LoopFullUnrollPass";

static void addWitness(Instruction &Operation, const DILocation &At, StringRef Kind) {
  LLVMContext &Context = Operation.getContext();
  SmallVector<ValueAsMetadata *, 4> Values{ValueAsMetadata::get(&Operation)};
  SmallVector<uint64_t> Expression{dwarf::DW_OP_LLVM_arg, 0};
  for (Value *Input : operationInputs(Operation)) {
    Expression.append({dwarf::DW_OP_LLVM_arg, Values.size(), dwarf::DW_OP_plus});
    Values.push_back(ValueAsMetadata::get(Input));
  }
  Expression.push_back(dwarf::DW_OP_stack_value);
  // LLVM drops all but the last of adjacent records of one variable, so each place has its own.
  std::string Name = (WitnessPrefix + Kind + " " + Twine(At.getColumn())).str();
  auto *Variable = DILocalVariable::get(Context, At.getScope(), Name, At.getFile(), At.getLine(),
                                        nullptr, 0, DINode::FlagArtificial, 0, nullptr);
  Operation.getParent()->insertDbgRecordAfter(
      new DbgVariableRecord(DIArgList::get(Context, Values), Variable,
                            DIExpression::get(Context, Expression), &At),
      &Operation);
}

FoldWatcher::Places FoldWatcher::collect(Function &F) {
  Places Left;
  auto Judge = [&](const DILocation *At, StringRef Kind, Value *Result, ArrayRef<Value *> Inputs) {
    Log.addInlinedCalls(At);
    if (operationKind(Result) != Kind) {
      for (const Outcome &Folded : foldOutcomes(Kind, Inputs, Result, F))
        Log.addFold(F, *At, Kind, Folded);
    } else if (auto *Operation = cast<Instruction>(Result); Operation->getFunction() == &F) {
      Left[Operation].insert(At);
    }
  };
  for (const Watch &One : std::exchange(Watches[&F], {}))
    Judge(One.At, One.Kind, One.Result,
          SmallVector<Value *, 3>(One.Inputs.begin(), One.Inputs.end()));
  for (Instruction &I : instructions(F))
    for (DbgVariableRecord &Record : make_early_inc_range(filterDbgVars(I.getDbgRecordRange()))) {
      StringRef Name = Record.getVariable()->getName();
      if (!Name.consume_front(WitnessPrefix))
        continue;
      SmallVector<Value *, 4> Values(Record.location_ops());
      if (Values.size() > 1)
        Judge(Record.getDebugLoc(), Name.split(' ').first, Values[0],
              ArrayRef(Values).drop_front());
      Record.eraseFromParent();
    }
  for (Instruction &I : instructions(F)) {
    Log.addInlinedCalls(I.getDebugLoc());
    if (I.getDebugLoc() && !operationKind(&I).empty() && !Left.contains(&I))
      Left[&I].insert(I.getDebugLoc());
  }
  // A call that was folded stays behind, unused, if it might set errno.
  Left.remove_if([](const auto &Entry) { return Entry.first->use_empty(); });
  return Left;
}

static bool hasInputs(Instruction &Operation, const auto &Inputs) {
  // A call's arguments are its first operands.
  return std::equal(Inputs.begin(), Inputs.end(), Operation.op_begin(),
                    [](const Value *Input, const Use &Operand) { return Input == Operand; });
}

bool FoldWatcher::isAsLeft(Function &F) {
  SmallPtrSet<const Instruction *, 32> Watched;
  const std::vector<Watch> &Own = Watches[&F];
  for (const Watch &One : Own) {
    auto *Operation = dyn_cast_or_null<Instruction>(One.Result);
    if (Operation != One.Original || operationKind(Operation) != One.Kind ||
        Operation->getFunction() != &F || Operation->use_empty() ||
        !hasInputs(*Operation, One.Inputs))
      return false;
    Watched.insert(Operation);
  }
  size_t Witnesses = 0;
  for (Instruction &I : instructions(F)) {
    Log.addInlinedCalls(I.getDebugLoc());
    if (I.getType()->isFPOrFPVectorTy() && !Watched.contains(&I) && !I.use_empty() &&
        I.getDebugLoc() && !operationKind(&I).empty())
      return false;
    if (!I.hasDbgRecords())
      continue;
    for (DbgVariableRecord &Record : filterDbgVars(I.getDbgRecordRange())) {
      if (!Record.getVariable()->getName().starts_with(WitnessPrefix))
        continue;
      auto Values = Record.location_ops();
      Instruction *Before = I.getPrevNode();
      if (Values.empty() || *Values.begin() != Before || !Watched.contains(Before) ||
          !hasInputs(*Before, drop_begin(Values)))
        return false;
      ++Witnesses;
    }
  }
  return Witnesses == Own.size();
}

void FoldWatcher::look(Function &F) {
  if (isAsLeft(F))
    return;
  for (auto &[Operation, Locations] : collect(F))
    for (const DILocation *At : Locations) {
      StringRef Kind = operationKind(Operation);
      auto Inputs = operationInputs(*Operation);
      Watches[&F].push_back({At, Kind, Operation, Operation, {Inputs.begin(), Inputs.end()}});
      addWitness(*Operation, *At, Kind);
    }
}

void FoldWatcher::afterPass(StringRef Pass, const Any &Unit) {
  if (const auto *F = any_cast<const Function *>(&Unit))
    look(const_cast<Function &>(**F));
  else if (const auto *Component = any_cast<const LazyCallGraph::SCC *>(&Unit))
    for (LazyCallGraph::Node &Node : **Component)
      look(Node.getFunction());
  else if (const auto *M = any_cast<const Module *>(&Unit))
    for (Function &F : const_cast<Module &>(**M))
      look(F);
  else if (Pass == FullUnroll) // After every loop pass, looking would take quadratic time.
    look(*Unrolling);
}

void FoldWatcher::attach(PassInstrumentationCallbacks &Callbacks) {
  Callbacks.registerBeforeNonSkippedPassCallback([this](StringRef, const Any &Unit) {
    if (const auto *L = any_cast<const Loop *>(&Unit))
      Unrolling = (*L)->getHeader()->getParent();
  });
  Callbacks.registerAfterPassCallback(
      [this](StringRef Pass, const Any &Unit, const PreservedAnalyses &Preserved) {
        if (Started && !Preserved.areAllPreserved())
          afterPass(Pass, Unit);
      });
  Callbacks.registerAfterPassInvalidatedCallback([this](StringRef Pass, const PreservedAnalyses &) {
    if (Started)
      afterPass(Pass, Any());
  });
}

void FoldWatcher::start(Module &M) {
  inventPositions(M);
  Log.addSource(M);
  Started = Log.hasOperations();
  if (Started)
    for (Function &F : M)
      look(F);
}

void FoldWatcher::skipUnwatched(Module &M) {
  // Which calls are left is logged too, and a local function counts only while it is used.
  SmallPtrSet<const Function *, 32> Logged;
  for (Function &F : M) {
    bool HasOperation = any_of(instructions(F), [](auto &I) { return !operationKind(&I).empty(); });
    if (HasOperation || !Watches[&F].empty())
      Logged.insert(&F);
    if (Logged.contains(&F) || isSharedDefinition(F))
      for (const User *U : F.users())
        if (const auto *I = dyn_cast<Instruction>(U))
          Logged.insert(I->getFunction());
  }
  for (Function &F : M)
    if (!F.isDeclaration() && !Logged.contains(&F))
      F.addFnAttr(Attribute::OptimizeNone);
}

const FoldLog &FoldWatcher::finish(Module &M, FunctionAnalysisManager &FAM, bool BeforeLink,
                                   const FoldLog *Plain) {
  Started = false;
  for (Function &F : M)
    for (auto &[Operation, Locations] : collect(F)) {
      StringRef Kind = operationKind(Operation);
      auto WasRounded = [&](const DILocation *At) { return Plain->roundsProduct(F, *At); };
      if (Plain && Kind == "fmuladd" && all_of(Locations, WasRounded)) {
        Outcome Rounded = roundProduct(*Operation);
        for (const DILocation *At : Locations)
          Log.addFold(F, *At, Kind, Rounded);
        continue;
      }
      const TargetLibraryInfo &Library = FAM.getResult<TargetLibraryAnalysis>(F);
      bool HasVectorLibrary =
          Library.isFunctionVectorizable("exp") || Library.isFunctionVectorizable("expf");
      std::string Form =
          survivorForm(*Operation, {HasVectorLibrary, BeforeLink, Log.hasMixedTargets()});
      for (const DILocation *At : Locations)
        Log.addSurvivor(F, *At, Kind, Form);
    }
  Log.addKeptCalls(M);
  Watches.clear();
  removeInventedPositions(M);
  return Log;
}
