#include "Linking/Linking.h"
#include "Linking/Program.h"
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
  return emitObject(M, *Target).str().str();
}

static Outcome judgeAgain(Program &Whole, const File &Home) {
  std::string Complaint;
  Whole.Context.setDiagnosticHandlerCallBack(
      [](const DiagnosticInfo *Said, void *Text) {
        raw_string_ostream Out(*static_cast<std::string *>(Text));
        if (DiagnosticPrinterRawOStream Printer(Out); Said->getSeverity() == DS_Error)
          Said->print(Printer);
      },
      &Complaint);
  const json::Object &Header = Home.Recorded->Header;
  std::unique_ptr<Module> M = Whole.copyOf(Home);
  View Others(Whole, Home);
  Ordering Done = hasDirectives(*M) ? Ordering() : orThrow(orderLoops(*M, Header, &Others));
  json::Object Answers;
  for (const std::string &Question : Others.Asked)
    Answers[toHex(Question)] = Others.answerTo(Question);
  Outcome Result{json::Object{{"source", toHex(M->getSourceFileName())},
                              {"loops", std::move(Done.Log)},
                              {"answers", std::move(Answers)}}};
  if (const json::Object *Settings = Header.getObject("backend"); Settings && Done.UsesOtherFiles)
    Result.Object = generateCode(*M, *Settings);
  Whole.Context.setDiagnosticHandlerCallBack(nullptr);
  if (!Complaint.empty())
    throw std::runtime_error(Complaint);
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

Result threadAcrossFiles(ArrayRef<Input> Given, bool IsOpen, const Cache &Kept) {
  Inputs All(Given);
  Program Whole(All, IsOpen);
  Result Found;
  for (File &Home : All.Files) {
    View Others(Whole, Home);
    if (!Home.IsLoaded || !Home.Recorded || !Others.hasAnythingWanted())
      continue;
    std::optional<Outcome> Known = recall(Kept.Load(Home.Recorded->Digest), Others);
    Outcome Own = Known ? *Known : judgeAgain(Whole, Home);
    if (!Known)
      Kept.Store(Home.Recorded->Digest,
                 to_string(json::Value(json::Object(Own.Summary))) + "\n" + Own.Object);
    Home.Replacement = std::move(Own.Object);
    Own.Summary.erase("answers");
    Own.Summary["cached"] = Known.has_value();
    Found.Files.push_back(std::move(Own.Summary));
  }
  addExports(All);
  Found.Substitutes = All.substitutes();
  return Found;
}

} // namespace pcc::linking
