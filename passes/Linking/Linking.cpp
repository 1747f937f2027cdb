#include "Linking/Linking.h"
#include "Linking/Decisions.h"
#include "Linking/Program.h"
#include "Linking/Screening.h"
#include "Lowering/OrderLoops.h"
#include "Records/Backend.h"

#include "llvm/IR/DiagnosticInfo.h"
#include "llvm/IR/DiagnosticPrinter.h"
#include "llvm/IR/InlineAsm.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/ScopedPrinter.h"

using namespace llvm;

namespace pcc::linking {

namespace {
/// What became of one file.
struct Outcome {
  json::Object Summary;
  std::string Object; ///< Empty if the file stays as it is.
};
} // namespace

/// A directive such as `.incbin` would have the link read what a record names.
static bool hasDirectives(const Module &M) {
  auto IsDirective = [](const Instruction &I) {
    const auto *Call = dyn_cast<CallBase>(&I);
    const auto *Text = Call ? dyn_cast<InlineAsm>(Call->getCalledOperand()) : nullptr;
    return Text && (Text->getAsmString().contains('.') || Text->getAsmString().contains("${"));
  };
  return hasOwnAssembly(M) ||
         any_of(M, [&](const Function &F) { return any_of(instructions(F), IsDirective); });
}

/// The rest of clang's pipeline, from where the record was made.
static std::string generateCode(Module &M, const json::Object &Settings) {
  std::unique_ptr<TargetMachine> Target = orThrow(makeBackend(Settings, M));
  LoopAnalysisManager ForLoops;
  FunctionAnalysisManager ForFunctions;
  CGSCCAnalysisManager ForComponents;
  ModuleAnalysisManager ForModules;
  PassBuilder Builder(Target.get());
  Builder.registerModuleAnalyses(ForModules);
  Builder.registerCGSCCAnalyses(ForComponents);
  Builder.registerFunctionAnalyses(ForFunctions);
  Builder.registerLoopAnalyses(ForLoops);
  Builder.crossRegisterProxies(ForLoops, ForFunctions, ForComponents, ForModules);
  ModulePassManager Passes;
  addLastPasses(Passes);
  if (Target->getOptLevel() != CodeGenOptLevel::None)
    orThrow(Builder.parsePassPipeline(Passes, "globaldce,constmerge,rel-lookup-table-converter"));
  Passes.run(M, ForModules);
  dropSparePlaces(M);
  return emitObject(M, *Target).str().str();
}

/// Takes from the terms the waiting loops that cannot gain, and logs why.
static void screen(Screener &Known, Module &M, View &Others, json::Object &Terms,
                   json::Array &Log) {
  json::Array Left;
  for (const auto &[Place, Found] : Known.screen(M, placesIn(Terms.getArray("waiting")), Others))
    if (auto [Start, Obstacle] = Found; Obstacle)
      Log.push_back(placed(json::Object{{"obstacle", *Obstacle}}, *Start));
    else
      Left.push_back(json::Array{Place.first, Place.second});
  Terms["waiting"] = std::move(Left);
}

/// Returns the new object, or nothing if no loop gains from another file.
static std::string thread(Program &Whole, const File &Home, View &Others, const json::Object &Terms,
                          json::Array &Log) {
  std::unique_ptr<Module> M = Whole.copyOf(Home);
  const json::Object *Settings = Terms.getObject("backend");
  if (!Settings || hasDirectives(*M))
    return "";
  LoopEnds Ends(*M);
  Ordering Done = orThrow(orderLoops(*M, Terms, &Others));
  for (json::Value &Each : Done.Log) {
    // The object stays as it is unless it uses other files, and then only refusals hold.
    if (json::Object &Entry = *Each.getAsObject(); Done.UsesOtherFiles || Entry.get("obstacle"))
      Log.push_back(Ends.completed(std::move(Entry)));
  }
  return Done.UsesOtherFiles ? generateCode(*M, *Settings) : "";
}

static Outcome judgeAgain(Program &Whole, Screener &Known, const File &Home) {
  json::Object Terms = Home.Recorded->Header;
  View Others(Whole, Home);
  json::Array Log;
  if (!Terms.getBoolean("forced").value_or(false))
    screen(Known, Whole.moduleOf(Home), Others, Terms, Log);
  Outcome Result;
  if (!placesIn(Terms.getArray("waiting")).empty())
    Result.Object = thread(Whole, Home, Others, Terms, Log);
  json::Object Answers;
  for (const std::string &Question : Others.Asked)
    Answers[toHex(Question)] = Others.answerTo(Question);
  Result.Summary = json::Object{{"loops", std::move(Log)}, {"answers", std::move(Answers)}};
  return Result;
}

/// An entry is a line of JSON, and then the object.
static std::optional<Outcome> recall(StringRef Entry, const View &Others) {
  auto [Text, Object] = Entry.split('\n');
  std::optional<json::Value> Parsed = expectedToOptional(json::parse(Text));
  if (!Parsed || !all_of(*Parsed->getAsObject()->getObject("answers"), [&](const auto &Old) {
        return Old.second.getAsString() == Others.answerTo(fromHex(Old.first));
      }))
    return std::nullopt;
  return Outcome{std::move(*Parsed->getAsObject()), Object.str()};
}

/// LLVM would print an error and exit.
static void keepError(const DiagnosticInfo *Said, void *Text) {
  raw_string_ostream Out(*static_cast<std::string *>(Text));
  if (DiagnosticPrinterRawOStream Printer(Out); Said->getSeverity() == DS_Error)
    Said->print(Printer);
}

Result threadAcrossFiles(ArrayRef<Input> Given, Request Asked, const Cache &Kept) {
  Inputs All(Given);
  Program Whole(All, Asked.IsOpen);
  // A wrapped name means one thing in the file that defines it, and another elsewhere.
  for (const std::string &Symbol : Asked.Wrapped)
    Asked.IsPlain &=
        none_of(All.definersOf(Symbol), [](Definer Each) { return Each.In->Recorded; });
  Screener Screened;
  std::string Complaint;
  Whole.Context.setDiagnosticHandlerCallBack(keepError, &Complaint);
  Result Found;
  for (File &Home : All.Files) {
    if (!Home.IsLoaded || !Home.Recorded)
      continue;
    json::Object Summary;
    if (View Others(Whole, Home); Asked.IsPlain && Others.hasAnythingWanted()) {
      std::optional<Outcome> Known = recall(Kept.Load(Home.Recorded->Digest), Others);
      Outcome Own = Known ? *Known : judgeAgain(Whole, Screened, Home);
      if (!Complaint.empty())
        throw std::runtime_error(Complaint);
      if (!Known)
        Kept.Store(Home.Recorded->Digest,
                   to_string(json::Value(json::Object(Own.Summary))) + "\n" + Own.Object);
      Home.Replacement = std::move(Own.Object);
      Summary["loops"] = std::move(Own.Summary["loops"]);
      Summary["cached"] = Known.has_value();
    }
    if (Asked.Describes)
      Summary["compiled"] = threadedAtCompile(Whole, Home);
    if (Summary.empty())
      continue;
    if (Asked.IsPlain)
      Summary["seen"] = View(Whole, Home).seenSymbols();
    Summary["source"] = Home.Recorded->Header.getString("source").value_or("").str();
    Found.Files.push_back(std::move(Summary));
  }
  addExports(All);
  Found.Substitutes = All.substitutes();
  return Found;
}

} // namespace pcc::linking
