#include "Recorder.h"
#include "Handover.h"
#include "Reasons.h"
#include "Records/Backend.h"
#include "Records/Recording.h"

#include "llvm/IR/DebugInfo.h"
#include "llvm/Passes/PassBuilder.h"
#include "llvm/Support/MD5.h"

#include <set>

using namespace llvm;

namespace pcc {

namespace {
struct Wish {
  std::string Copy;
  bool TracksPlaces; ///< For the record alone.
  json::Object Terms;
};
} // namespace

static std::optional<Wish> Present;

/// irgraph/compiler/limitations.py has the same rules for a compile's own ordered loops.
static bool mayRecord(clang::CompilerInstance &CI) {
  const clang::CodeGenOptions &Code = CI.getCodeGenOpts();
  const clang::LangOptions &Language = CI.getLangOpts();
  const clang::TargetOptions &Machine = CI.getTargetOpts();
  Triple Target(Machine.Triple);
  bool IsInstrumented = !Language.Sanitize.empty() || Code.hasSanitizeCoverage() ||
                        Code.hasSanitizeBinaryMetadata() ||
                        Code.getProfileInstr() != driver::ProfileNone ||
                        !Code.CoverageNotesFile.empty() || !Code.CoverageDataFile.empty() ||
                        Code.InstrumentFunctions || Code.InstrumentFunctionsAfterInlining ||
                        Code.InstrumentFunctionEntryBare || Code.XRayInstrumentFunctions ||
                        !Code.MemoryProfileOutput.empty();
  bool GoesOn = Code.PrepareForLTO || Code.PrepareForThinLTO || Code.FatLTO ||
                Code.getEmbedBitcode() != clang::CodeGenOptions::Embed_Off ||
                Code.PassPlugins.size() > 1 || !CI.getFrontendOpts().LLVMArgs.empty() ||
                !Code.OffloadObjects.empty() || !Code.LimitFloatPrecision.empty();
  bool IsUsual = Target.getArch() == Triple::x86_64 && Target.isOSLinux() &&
                 Target.getEnvironment() == Triple::GNU && Machine.FPMath != "387" &&
                 CI.getTarget().hasFeature("sse2") && Machine.CodeModel != "kernel" &&
                 !Language.Freestanding && Language.OMPTargetTriples.empty();
  return CI.getFrontendOpts().ProgramAction == clang::frontend::EmitObj && IsUsual &&
         !IsInstrumented && !GoesOn && !Code.OptimizeSize;
}

bool prepareRecord(clang::CompilerInstance &CI, StringRef Folder) {
  Present.reset();
  if (!mayRecord(CI))
    return false;
  clang::CodeGenOptions &Code = CI.getCodeGenOpts();
  bool TracksPlaces = Code.getDebugInfo() == codegenoptions::NoDebugInfo;
  if (TracksPlaces) {
    Code.setDebugInfo(codegenoptions::LocTrackingOnly);
    Code.DebugColumnInfo = true;
  }
  StringRef Source = CI.getFrontendOpts().Inputs.front().getFile();
  std::string Name = MD5::hash(arrayRefFromStringRef(Source)).digest().str().str();
  Present = {Folder.empty() ? "" : (Folder + "/" + Name).str(), TracksPlaces, {}};
  return true;
}

json::Object recordTerms(const json::Object &Listing, bool Forced) {
  std::set<std::pair<int64_t, int64_t>> Open, Barred;
  for (const json::Value &Record : *Listing.getArray("loops")) {
    const json::Object &Site = *Record.getAsObject();
    const json::Array &Position = *Site.getArray("position");
    std::pair Place(Position[1].getAsInteger().value_or(0), Position[2].getAsInteger().value_or(0));
    if (const json::Object *Obstacle = Site.getObject("obstacle");
        Obstacle && barsOrdering(Obstacle->getString("code").value_or("")))
      Barred.insert(Place);
    else if (!Site.getArray("symbols")->empty() &&
             !(Site.getString("form") == "call" && Site.get("bookkeeping")))
      Open.insert(Place);
  }
  json::Array Waiting;
  for (auto [Line, Column] : Open)
    if (!Barred.contains({Line, Column}))
      Waiting.push_back(json::Array{Line, Column});
  return json::Object{{"waiting", std::move(Waiting)},
                      {"forced", Forced},
                      {"math_functions", json::Array(*Listing.getArray("math_functions"))}};
}

void setRecordTerms(StringRef Text) {
  if (std::optional<json::Value> Parsed = expectedToOptional(json::parse(Text)); Parsed && Present)
    Present->Terms = std::move(*Parsed->getAsObject());
}

namespace {

/// With places, LLVM's warnings would differ from those of plain clang.
struct DropPlacesPass : PassInfoMixin<DropPlacesPass> {
  static PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    return Present && Present->TracksPlaces && hasLoopRequest(M) && StripDebugInfo(M)
               ? PreservedAnalyses::none()
               : PreservedAnalyses::all();
  }
  static bool isRequired() { return true; }
};

struct RecordPass : PassInfoMixin<RecordPass> {
  static PreservedAnalyses run(Module &M, ModuleAnalysisManager &) {
    if (Present)
      startRecord(M, std::move(Present->Terms));
    return PreservedAnalyses::all();
  }
  static bool isRequired() { return true; }
};

} // namespace

void registerRecordPasses(PassBuilder &Builder) {
  Builder.registerPipelineStartEPCallback(
      [](ModulePassManager &Passes, OptimizationLevel) { Passes.addPass(DropPlacesPass()); });
  Builder.registerOptimizerLastEPCallback([](ModulePassManager &Passes, OptimizationLevel,
                                             ThinOrFullLTOPhase) { Passes.addPass(RecordPass()); });
}

bool writeRecorded(Module &M, TargetMachine &Target, CodeGenFileType Kind, raw_ostream &Out) {
  std::optional<Wish> Own = std::exchange(Present, std::nullopt);
  if (Own && Own->TracksPlaces)
    dropSparePlaces(M);
  std::optional<SmallString<0>> Object = finishRecord(M, Target, Kind);
  if (!Object)
    return false;
  Out << *Object;
  // Without the copy, the driver compiles this source again.
  if (Own && !Own->Copy.empty())
    consumeError(writeToOutput(Own->Copy, [&](raw_ostream &Copy) {
      Copy << *Object;
      return Error::success();
    }));
  return true;
}

} // namespace pcc
