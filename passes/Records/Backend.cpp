#include "Records/Backend.h"

#include "llvm/Analysis/RuntimeLibcallInfo.h"
#include "llvm/Analysis/TargetLibraryInfo.h"
#include "llvm/Analysis/TargetTransformInfo.h"
#include "llvm/IR/DebugInfo.h"
#include "llvm/IR/LegacyPassManager.h"
#include "llvm/MC/TargetRegistry.h"
#include "llvm/Support/TargetSelect.h"

using namespace llvm;

namespace pcc {

// The members of `TargetOptions` that clang's `initTargetOptions` sets, and that bear on x86-64
// ELF.
// clang-format off
#define OPTIONS(EACH) \
  EACH(AllowFPOpFusion) EACH(BBAddrMap) EACH(BinutilsVersion.first) EACH(BinutilsVersion.second) \
  EACH(DataSections) EACH(DebugStrictDwarf) EACH(DebuggerTuning) EACH(EmitAddrsig) \
  EACH(EmitCallGraphSection) EACH(EmitCallSiteInfo) EACH(EmitStackSizeSection) EACH(EmulatedTLS) \
  EACH(EnableMachineFunctionSplitter) EACH(EnableStaticDataPartitioning) EACH(EnableTLSDESC) \
  EACH(ExceptionModel) EACH(FloatABIType) EACH(ForceDwarfFrameSection) EACH(FunctionSections) \
  EACH(Hotpatch) EACH(JMCInstrument) EACH(LoopAlignment) EACH(NoInfsFPMath) EACH(NoNaNsFPMath) \
  EACH(NoZerosInBSS) EACH(SeparateNamedSections) EACH(TLSSize) EACH(ThreadModel) \
  EACH(UniqueSectionNames) EACH(UseInitArray) EACH(VecLib) \
  EACH(MCOptions.CompressDebugSections) EACH(MCOptions.Crel) EACH(MCOptions.Dwarf64) \
  EACH(MCOptions.EmitDwarfUnwind) EACH(MCOptions.EmitSFrameUnwind) EACH(MCOptions.MCNoExecStack) \
  EACH(MCOptions.MCRelaxAll) EACH(MCOptions.MCSaveTempLabels) EACH(MCOptions.MCUseDwarfDirectory) \
  EACH(MCOptions.X86RelaxRelocations) EACH(MCOptions.X86Sse2Avx)
// clang-format on

std::optional<json::Object> describeBackend(const TargetMachine &Target) {
  const TargetOptions &Options = Target.Options;
  if (Options.BBSections != BasicBlockSection::None || !Options.StackUsageOutput.empty() ||
      !Options.MCOptions.SplitDwarfFile.empty())
    return std::nullopt;
  json::Object Settings{{"cpu", Target.getTargetCPU().str()},
                        {"features", Target.getTargetFeatureString().str()},
                        {"relocations", int(Target.getRelocationModel())},
                        {"code_model", int(Target.getCodeModel())},
                        {"level", int(Target.getOptLevel())}};
#define SAVE(Member) Settings[#Member] = int64_t(Options.Member);
  OPTIONS(SAVE)
  return Settings;
}

Expected<std::unique_ptr<TargetMachine>> makeBackend(const json::Object &Settings,
                                                     const Module &M) {
  InitializeNativeTarget();
  InitializeNativeTargetAsmPrinter();
  InitializeNativeTargetAsmParser();
  std::string Complaint;
  const Target *Machine = TargetRegistry::lookupTarget(M.getTargetTriple(), Complaint);
  if (!Machine)
    return createStringError(Complaint);
  auto Number = [&](StringRef Name) { return Settings.getInteger(Name).value_or(0); };
  TargetOptions Options;
#define LOAD(Member) Options.Member = decltype(Options.Member)(Number(#Member));
  OPTIONS(LOAD)
  std::unique_ptr<TargetMachine> Made(Machine->createTargetMachine(
      M.getTargetTriple(), Settings.getString("cpu").value_or(""),
      Settings.getString("features").value_or(""), Options, Reloc::Model(Number("relocations")),
      CodeModel::Model(Number("code_model")), CodeGenOptLevel(Number("level"))));
  Made->setLargeDataThreshold(M.getLargeDataThreshold().value_or(0));
  return Made;
}

std::string arithmeticOf(const json::Object &Settings) {
  std::string Text;
  for (StringRef Name : {"AllowFPOpFusion", "NoInfsFPMath", "NoNaNsFPMath", "VecLib"})
    Text += itostr(Settings.getInteger(Name).value_or(0)) + " ";
  return Text;
}

void dropSparePlaces(Module &M) {
  if (M.debug_compile_units().empty() && !M.getContext().getLLVMRemarkStreamer() &&
      !M.getProfileSummary(/*IsCS=*/false))
    StripDebugInfo(M);
}

SmallString<0> emitObject(Module &M, TargetMachine &Target) {
  const TargetOptions &Options = Target.Options;
  SmallString<0> Object;
  raw_svector_ostream Out(Object);
  legacy::PassManager Passes;
  Passes.add(createTargetTransformInfoWrapperPass(Target.getTargetIRAnalysis()));
  Passes.add(
      new TargetLibraryInfoWrapperPass(TargetLibraryInfoImpl(M.getTargetTriple(), Options.VecLib)));
  Passes.add(new RuntimeLibraryInfoWrapper(M.getTargetTriple(), Options.ExceptionModel,
                                           Options.FloatABIType, Options.EABIVersion,
                                           Options.MCOptions.ABIName, Options.VecLib));
  if (Target.addPassesToEmitFile(Passes, Out, nullptr, CodeGenFileType::ObjectFile))
    M.getContext().emitError("the target cannot write object files");
  else
    Passes.run(M);
  return Object;
}

} // namespace pcc
