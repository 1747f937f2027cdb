#include "Ordered/Output.h"
#include "Ordered/Formatting.h"
#include "Ordered/Markers.h"
#include "Ordered/Streams.h"

using namespace llvm;

namespace pcc::ordered {

/// A letter for each parameter: the `f`ile, a `s`tring, a `%` format, a mere value `-`, or `d`ata
/// whose size is the product of the next two.
static StringRef rolesOf(const CallBase &Call) {
  static const StringMap<StringRef> Functions = {{"printf", "%"},
                                                 {"fprintf", "f%"},
                                                 {"__printf_chk", "-%"},
                                                 {"__fprintf_chk", "f-%"},
                                                 {"puts", "s"},
                                                 {"fputs", "sf"},
                                                 {"putchar", "-"},
                                                 {"putc", "-f"},
                                                 {"fputc", "-f"},
                                                 {"fflush", "f"},
                                                 {"ferror", "f"},
                                                 {"fwrite", "d--f"},
                                                 {"fputs_unlocked", "sf"},
                                                 {"putchar_unlocked", "-"},
                                                 {"putc_unlocked", "-f"},
                                                 {"fputc_unlocked", "-f"},
                                                 {"fflush_unlocked", "f"},
                                                 {"fwrite_unlocked", "d--f"}};
  const Function *Callee = Call.getCalledFunction();
  if (!Callee || !Callee->isDeclarationForLinker() || Call.isNoBuiltin())
    return "";
  StringRef Roles = Functions.lookup(Callee->getName());
  if (Callee->arg_size() != Roles.size())
    return "";
  for (auto [Role, Parameter] : zip(Roles, Callee->args()))
    if (Parameter.getType()->isPointerTy() == (Role == '-'))
      return "";
  return Roles;
}

bool mayBeDeferred(const CallBase &Call) {
  if (isInsertion(Call))
    return true;
  StringRef Roles = rolesOf(Call);
  if (Roles.empty() || any_of(seq<unsigned>(Call.arg_size()),
                              [&](unsigned Index) { return Call.isByValArgument(Index); }))
    return false;
  return !Roles.ends_with("%") || textsOf(Call, Roles.size() - 1);
}

/// The copy's phis are not filled in yet, so it cannot look through them.
static bool isConstantData(const Value *Pointer) {
  Pointer = Pointer->stripInBoundsOffsets();
  if (const auto *Choice = dyn_cast<SelectInst>(Pointer))
    return isConstantData(Choice->getTrueValue()) && isConstantData(Choice->getFalseValue());
  const auto *Global = dyn_cast<GlobalVariable>(Pointer);
  return Global && Global->isConstant();
}

void keep(CallInst &Call, unsigned Argument, Value *MostBytes, bool IsString) {
  IRBuilder<> Builder(&Call);
  Value *Pointer = Call.getArgOperand(Argument);
  if (isConstantData(Pointer))
    return;
  leaveIf(Builder, Builder.CreateIsNull(Pointer));
  Call.setArgOperand(Argument, mark(Builder, Keep, Pointer->getType(),
                                    {Pointer, MostBytes, Builder.getInt1(IsString)}));
}

constexpr StringLiteral OutputAttribute = "pcc-output";

void markOutput(CallInst &Call) {
  Call.addFnAttr(Attribute::get(Call.getContext(), OutputAttribute));
}

bool isOutput(const Instruction &I) {
  return isa<CallInst>(I) && cast<CallInst>(I).hasFnAttr(OutputAttribute);
}

CallInst *admit(IRBuilderBase &Builder, StringRef Helper, ArrayRef<Value *> Operands) {
  CallInst *Answer = mark(Builder, Helper, Builder.getPtrTy(), Operands);
  leaveIf(Builder, Builder.CreateIsNull(Answer));
  return Answer;
}

bool isAdmission(const Instruction &I) {
  return isCallTo(I, AdmitFile) || isCallTo(I, AdmitStream);
}

/// The output stage reads `stdout` late. Loaded at the entry, it is checked to stay the same.
static Value *standardOutput(Function &F) {
  IRBuilder<> Builder(F.getEntryBlock().getTerminator());
  return Builder.CreateLoad(Builder.getPtrTy(),
                            F.getParent()->getOrInsertGlobal("stdout", Builder.getPtrTy()));
}

static void prepareStdio(CallInst &Call, const CallBase &Original) {
  IRBuilder<> Builder(&Call);
  StringRef Roles = rolesOf(Original);
  Value *Unlimited = Builder.getInt64(-1);
  size_t File = Roles.find('f');
  admit(Builder, AdmitFile,
        File == StringRef::npos ? standardOutput(*Call.getFunction()) : Call.getArgOperand(File));
  if (Roles.starts_with("s"))
    keep(Call, 0, Unlimited, true);
  if (Roles.starts_with("d"))
    keep(Call, 0, Builder.CreateMul(Call.getArgOperand(1), Call.getArgOperand(2)), false);
  if (!Roles.ends_with("%"))
    return;
  for (const Text &Each : textsOf(Original, Roles.size() - 1).value_or(SmallVector<Text>()))
    keep(Call, Each.Argument, Each.mostBytes(Builder, SmallVector<Value *>(Call.args())), true);
}

Value *prepareOutput(CallInst &Call, const CallBase &Original) {
  if (isInsertion(Original)) {
    Value *Stream = Call.getArgOperand(0);
    markOutput(prepareInsertion(Call));
    return Stream;
  }
  prepareStdio(Call, Original);
  markOutput(Call);
  return &Call;
}

} // namespace pcc::ordered
