#include "Description.h"
#include "Profile.h"

#include "llvm/Support/FileSystem.h"
#include "llvm/Support/Path.h"
#include "llvm/Transforms/Utils/ModuleUtils.h"

using namespace llvm;

static cl::opt<std::string> Directory("pcc-profile-dir", cl::value_desc("folder"),
                                      cl::desc("Instrument, to write profiles into this folder"));
static cl::list<std::string> Precompiled("pcc-profile-pch", cl::value_desc("file"),
                                         cl::desc("A precompiled header that the source uses"));

namespace pcc::profile {
namespace {

constexpr StringLiteral RegistrationName = "__pccprof_registration";

void collectIncludes(DIMacroNodeArray Macros, SetVector<const DIFile *> &Files) {
  for (const DIMacroNode *Node : Macros)
    if (const auto *Included = dyn_cast<DIMacroFile>(Node)) {
      Files.insert(Included->getFile());
      collectIncludes(Included->getElements(), Files);
    }
}

/// `-fdebug-macro` is passed only to learn the headers.
void recordFiles(Module &M, Description &Unit) {
  SetVector<const DIFile *> Files;
  for (DICompileUnit *Compiled : M.debug_compile_units()) {
    collectIncludes(Compiled->getMacros(), Files);
    Compiled->replaceMacros({});
  }
  Unit.addFile(M.getSourceFileName());
  // It stands for the headers in it, which leave no trace here.
  for (const std::string &Path : Precompiled)
    Unit.addFile(Path);
  for (const DIFile *File : Files) {
    SmallString<128> Path(File->getFilename());
    sys::path::make_absolute(File->getDirectory(), Path);
    // One that a prefix map has put out of reach gets no digest, and so counts as changed.
    if (!isSystemHeader(Path) && !File->getFilename().starts_with('<'))
      Unit.addFile(Path);
  }
}

GlobalVariable *addData(Module &M, Constant *Value, bool IsConstant = true) {
  auto *Data = new GlobalVariable(M, Value->getType(), IsConstant, GlobalValue::PrivateLinkage,
                                  Value, "pccprof.data");
  Data->setAlignment(Align(8));
  return Data;
}

SmallVector<Constant *> globalExtents(Module &M, Description &Unit) {
  IRBuilder<> Builder(M.getContext());
  SmallVector<Constant *> Extents;
  for (GlobalVariable &Global : M.globals())
    if (!Global.isDeclarationForLinker() && !Global.isConstant() && !Global.isThreadLocal() &&
        !Global.getAddressSpace() && !Global.getName().starts_with("llvm."))
      Extents.push_back(ConstantStruct::getAnon(
          {&Global, Builder.getInt64(M.getDataLayout().getTypeAllocSize(Global.getValueType())),
           Builder.getInt64(Unit.addGlobal(Global))}));
  return Extents;
}

void registerAtStart(Module &M, UnitState &Shared, size_t LargestFrame) {
  LLVMContext &Context = M.getContext();
  IRBuilder<> Builder(Context);
  SmallVector<Constant *> Extents = globalExtents(M, Shared.Unit);
  Type *Words = ArrayType::get(Builder.getInt64Ty(), LargestFrame);
  Shared.Registration->replaceInitializer(ConstantStruct::getAnon(
      {ConstantPointerNull::get(Builder.getPtrTy()), Builder.getInt64(PROFILE_VERSION),
       addData(M, ConstantDataArray::getString(Context, Shared.Unit.bytes(), /*AddNull=*/false)),
       addData(M, ConstantDataArray::getString(Context, Directory)),
       addData(M, ConstantStruct::getAnon(Context, Extents)), Builder.getInt64(Extents.size()),
       addData(M, Constant::getNullValue(Words), /*IsConstant=*/false)}));
  Shared.Registration->setLinkage(GlobalValue::InternalLinkage);
  Shared.Registration->setAlignment(Align(8));

  Function *Constructor = createSanitizerCtor(M, "pccprof.register");
  Builder.SetInsertPoint(Constructor->getEntryBlock().getTerminator());
  hook(Builder, "register", {Shared.Registration});
  appendToGlobalCtors(M, Constructor, /*Priority=*/1);
}

void instrument(Module &M) {
  UnitState Shared{Description(M), nullptr, {}};
  recordFiles(M, Shared.Unit);
  // Instrumenting one function changes the attributes that describing another would read.
  std::vector<std::unique_ptr<Described>> Functions;
  for (Function &F : M)
    if (canInstrument(F))
      Functions.push_back(Shared.Unit.addFunction(F));

  for (const auto &Each : Functions) {
    Function &F = Each->Code.F;
    // Once it has grown it may not be inlined, and the other copy may be plain or missing.
    if (F.hasAvailableExternallyLinkage() && !F.hasAddressTaken())
      F.setLinkage(GlobalValue::InternalLinkage);
    if (F.hasLocalLinkage() && !F.hasAddressTaken())
      Shared.Enclosed.insert(&F);
  }
  Shared.Registration = new GlobalVariable(M, Type::getInt8Ty(M.getContext()), false,
                                           GlobalValue::ExternalLinkage, nullptr, RegistrationName);
  size_t LargestFrame = 1;
  for (const auto &Each : Functions) {
    addHooks(Shared, *Each);
    LargestFrame = std::max(LargestFrame, word_of_call(&Each->Record, Each->Record.calls));
  }
  registerAtStart(M, Shared, LargestFrame);
}

} // namespace
} // namespace pcc::profile

PreservedAnalyses pcc::InstrumentForProfilePass::run(Module &M, ModuleAnalysisManager &) {
  if (Directory.empty() || M.getNamedGlobal(profile::RegistrationName))
    return PreservedAnalyses::all();
  const Triple &Target = M.getTargetTriple();
  if (Target.getArch() != Triple::x86_64 || !Target.isOSLinux() || Target.isX32()) {
    M.getContext().emitError("-fml-profile-generate does not support the target " + Target.str());
    return PreservedAnalyses::all();
  }
  profile::instrument(M);
  return PreservedAnalyses::none();
}
