#include "Handover.h"
#include "Recorder.h"
#include "Records/Backend.h"

#include "llvm/IR/InlineAsm.h"
#include "llvm/IR/InstIterator.h"
#include "llvm/IR/Instructions.h"
#include "llvm/Plugins/PassPlugin.h"
#include "llvm/Support/CommandLine.h"
#include "llvm/Support/Errno.h"

#include <unistd.h>

using namespace llvm;
using namespace pcc;

namespace {
struct Errand {
  Handover Driver;
  PassPlugin Passes;
  bool WantsCode;
};
} // namespace

static std::optional<Errand> Copy; ///< Set only in a copy of the compile.
static std::unique_ptr<MemoryBuffer> Replacement;

void Handover::clear() const {
  [[maybe_unused]] int Failed = ftruncate(Mailbox, 0);
  lseek(Mailbox, 0, SEEK_SET);
}

bool Handover::post(StringRef Part) const {
  uint64_t Header[] = {Part.size(), uint64_t(clock())};
  return write(Mailbox, Header, sizeof Header) == sizeof Header &&
         write(Mailbox, Part.data(), Part.size()) == ssize_t(Part.size());
}

Answer Handover::tell(News What) const {
  Replacement.reset();
  Answer Heard = Answer::GoOn;
  if (sys::RetryAfterSignal(-1, write, NewsPipe, &What, 1) == 1 && What != News::Nothing)
    sys::RetryAfterSignal(-1, read, AnswerPipe, &Heard, 1);
  return Heard;
}

static std::unique_ptr<MemoryBuffer> contentsOf(int File) {
  auto Read = MemoryBuffer::getOpenFileSlice(File, "", lseek(File, 0, SEEK_END), 0,
                                             /*IsVolatile=*/true);
  return Read ? std::move(*Read) : nullptr;
}

bool Handover::takeCode() const {
  Replacement = contentsOf(Mailbox);
  return bool(Replacement);
}

bool Handover::takePasses(bool WantsCode) const {
  std::unique_ptr<MemoryBuffer> Request = contentsOf(Mailbox);
  clear();
  if (!Request)
    return false;
  std::string Text = Request->getBuffer().str();
  SmallVector<const char *> Words;
  for (StringRef Word : split(Text, '\0'))
    Words.push_back(Word.data());
  std::optional<PassPlugin> Passes = expectedToOptional(PassPlugin::Load(Words.front()));
  if (!Passes || !cl::ParseCommandLineOptions(int(Words.size()), Words.data(), "", &nulls()))
    return false;
  Copy = {*this, *Passes, WantsCode};
  return true;
}

static bool isLoopRequest(const MDOperand &Property) {
  const auto *Node = dyn_cast_or_null<MDTuple>(Property.get());
  const auto *Name =
      Node && Node->getNumOperands() ? dyn_cast_or_null<MDString>(Node->getOperand(0)) : nullptr;
  return Name && Name->getString() != "llvm.loop.mustprogress" &&
         Name->getString() != "llvm.loop.unroll.disable";
}

static bool mayWarn(const Instruction &I) {
  constexpr uint64_t HugeFrame = 1 << 28;
  if (const auto *Local = dyn_cast<AllocaInst>(&I))
    return Local->getAllocationSize(I.getDataLayout()).value_or(TypeSize::getZero()) > HugeFrame;
  if (const auto *Call = dyn_cast<CallBase>(&I))
    return Call->isInlineAsm() || Call->hasFnAttr("dontcall-warn") ||
           Call->hasFnAttr("dontcall-error");
  return false;
}

bool pcc::hasLoopRequest(const Module &M) {
  return any_of(M, [](const Function &F) {
    return any_of(F, [](const BasicBlock &Block) {
      const MDNode *Loop = Block.back().getMetadata(LLVMContext::MD_loop);
      return Loop && any_of(Loop->operands(), isLoopRequest);
    });
  });
}

bool pcc::backendMayWarn(const Module &M) {
  return !M.getModuleInlineAsm().empty() || hasLoopRequest(M) ||
         any_of(M, [](const Function &F) { return any_of(instructions(F), mayWarn); });
}

static void registerPasses(PassBuilder &Builder) {
  if (Copy)
    Copy->Passes.registerPassBuilderCallbacks(Builder);
  else
    registerRecordPasses(Builder);
}

/// The output stream belongs to the real compile, so a copy must end before clang uses it.
[[noreturn]] static void endCopy(Module &M, TargetMachine &Target, CodeGenFileType Kind) {
  SmallString<0> Object;
  if (raw_svector_ostream Out(Object);
      Copy->WantsCode && !Copy->Passes.invokePreCodeGenCallback(M, Target, Kind, Out))
    Object = emitObject(M, Target);
  _exit(!Copy->Driver.post(Object));
}

/// The Clang plugin is a pass plugin too, since only those may stand in for the code generator.
extern "C" LLVM_ATTRIBUTE_VISIBILITY_DEFAULT PassPluginLibraryInfo llvmGetPassPluginInfo() {
  auto WriteCode = [](Module &M, TargetMachine &Target, CodeGenFileType Kind,
                      raw_pwrite_stream &Out) {
    if (Copy)
      endCopy(M, Target, Kind);
    if (Replacement)
      Out << Replacement->getBuffer();
    return Replacement || writeRecorded(M, Target, Kind, Out);
  };
  return {LLVM_PLUGIN_API_VERSION, "pcc-handover", LLVM_VERSION_STRING, registerPasses, WriteCode};
}
