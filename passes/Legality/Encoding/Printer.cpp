/// Prints verdicts for people and for FileCheck, from the same data that Python is given.

#include "Legality/Legality.h"
#include "Legality/Region/Variables.h"

using namespace llvm;

namespace pcc {

static const json::Value &at(const json::Value &List, size_t Index) {
  return (*List.getAsArray())[Index];
}

static StringRef text(const json::Value &List, size_t Index) {
  return *at(List, Index).getAsString();
}

/// As nested lists, with names and numbers bare.
static void printTree(raw_ostream &OS, const json::Value &Tree) {
  const json::Array *List = Tree.getAsArray();
  if (!List) {
    if (auto Word = Tree.getAsString())
      OS << *Word;
    else
      OS << Tree;
    return;
  }
  auto Head = List->empty() ? std::nullopt : List->front().getAsString();
  if (Head == "constant" || Head == "temporary") {
    OS << text(Tree, 1);
  } else if (Head == "address") {
    OS << '&' << text(at(Tree, 1), 0);
  } else {
    OS << '(';
    interleave(*List, OS, [&](const json::Value &Item) { printTree(OS, Item); }, " ");
    OS << ')';
  }
}

static void printScalar(raw_ostream &OS, const json::Object &Scalar) {
  OS << "  " << *Scalar.getString("role");
  for (const json::Value &Slot : *Scalar.getArray("slots")) {
    OS << ' ' << text(at(Slot, 0), 0);
    if (int64_t Offset = *at(Slot, 1).getAsInteger())
      OS << '+' << Offset;
  }
  if (StringRef Operator = *Scalar.getString("operator"); !Operator.empty())
    OS << " by " << Operator;
  if (const json::Value *Step = Scalar.get("step"))
    printTree(OS << " by ", *Step);
  OS << (*Scalar.getBoolean("keep_last") ? " keep-last\n" : "\n");
}

static void printThreading(raw_ostream &OS, const json::Object &Threading) {
  for (const json::Value &Scalar : *Threading.getArray("scalars"))
    printScalar(OS, *Scalar.getAsObject());
  for (const json::Value &Buffer : *Threading.getArray("buffers")) {
    OS << (at(Buffer, 5).getAsArray() ? "  array-reduction " : "  scratch ")
       << text(at(Buffer, 0), 0);
    printTree(OS << " from ", at(Buffer, 2));
    printTree(OS << " to ", at(Buffer, 3));
    OS << (at(Buffer, 6).getAsNull() ? "\n" : " in callees too\n");
  }
  for (StringRef Stage : {"setup", "guard"})
    for (const json::Value &Step : *Threading.getArray(Stage)) {
      json::Array Parts = *Step.getAsArray();
      StringRef Failure;
      if (is_contained({"require", "disjoint"}, text(Step, 0))) {
        Failure = text(Step, 2);
        Parts.pop_back();
      }
      printTree(OS << "  " << Stage << ' ', std::move(Parts));
      OS << (Failure.empty() ? "" : " else ") << Failure << '\n';
    }
  printTree(OS << "  trips ", *Threading.get("trips"));
  OS << '\n';
}

PreservedAnalyses SummaryPrinterPass::run(Module &M, ModuleAnalysisManager &) {
  SummaryIndex Index = summarise(M);
  Variables Program(M);
  for (Function &F : Program.working())
    if (!F.isDeclaration())
      Index.Functions[programWideName(F)].Effects = Program.callees().effectsOf(F);
  SummaryIndex Loaded = cantFail(SummaryIndex::load(Index.save()));
  for (const auto &[Name, Summary] : Loaded.Functions)
    outs() << Name << ": " << toJSON(Summary) << '\n';
  outs() << "kept: " << json::Value(Loaded.Kept) << " addressed: " << json::Value(Loaded.Addressed)
         << '\n';
  return PreservedAnalyses::all();
}

PreservedAnalyses LegalityPrinterPass::run(Module &M, ModuleAnalysisManager &) {
  raw_ostream &OS = outs();
  SmallVector<Function *> Defined;
  for (Function &F : M)
    if (!F.isDeclaration())
      Defined.push_back(&F);
  auto Every = [](auto &, auto &) { return true; };
  for (const json::Value &Entry : Optimistic
                                      ? judgeLoopsOptimistically(M, Defined, ReorderFloats, Every)
                                      : judgeLoops(M, Defined, ReorderFloats)) {
    const json::Object &Verdict = *Entry.getAsObject();
    OS << *Verdict.getString("function") << ':' << at(*Verdict.get("position"), 1) << ": "
       << *Verdict.getString("status");
    if (const json::Value *Why = Verdict.get("obstacle"))
      OS << " [" << text(*Why, 0) << "] " << text(*Why, 1) << '\n';
    else
      printThreading(OS << '\n', *Verdict.getObject("threading"));
  }
  return PreservedAnalyses::all();
}

} // namespace pcc
