#include "Ordered/Output.h"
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

namespace {
/// An argument for `%s`. Its precision is a constant, or an argument, or absent.
struct Text {
  unsigned Argument;
  std::optional<uint64_t> Precision;
  bool PrecisionPrecedes;

  bool operator==(const Text &) const = default;
};
} // namespace

/// The strings that a format prints. Nothing if it may write memory, reads errno, or is not plain.
static std::optional<SmallVector<Text>> parse(StringRef Format, const CallBase &Call,
                                              unsigned FormatArgument) {
  SmallVector<Text> Texts;
  unsigned Next = FormatArgument + 1;
  while ((Format = Format.drop_until([](char C) { return C == '%'; })).consume_front("%")) {
    if (Format.consume_front("%"))
      continue;
    Format = Format.ltrim("#0- +'");
    Next += Format.consume_front("*");
    Format = Format.drop_while(isDigit);
    Text Found{};
    if (Format.consume_front(".")) {
      uint64_t Digits = 0;
      if ((Found.PrecisionPrecedes = Format.consume_front("*")))
        ++Next;
      else
        Found.Precision = Format.consumeInteger(10, Digits) ? 0 : Digits;
    }
    Found.Argument = Next++;
    if (Next > Call.arg_size())
      return std::nullopt;
    if (Format.consume_front("s")) {
      if (!Call.getArgOperand(Found.Argument)->getType()->isPointerTy() ||
          (Found.PrecisionPrecedes &&
           !Call.getArgOperand(Found.Argument - 1)->getType()->isIntegerTy()))
        return std::nullopt;
      Texts.push_back(Found);
      continue;
    }
    Format = Format.ltrim("hlLjzt");
    if (Format.empty() || !StringRef("diouxXeEfFgGaAcp").contains(Format.front()))
      return std::nullopt;
    Format = Format.drop_front();
  }
  return Texts;
}

/// The same for a call, whose format may be chosen among constants that agree in their strings.
static std::optional<SmallVector<Text>> textsOf(const CallBase &Call, unsigned FormatArgument) {
  std::optional<SmallVector<Text>> Agreed;
  SmallSetVector<const Value *, 4> Choices;
  Choices.insert(Call.getArgOperand(FormatArgument));
  for (size_t Index = 0; Index < Choices.size(); ++Index) {
    const Value *Choice = Choices[Index]->stripPointerCasts();
    if (isa<PHINode, SelectInst>(Choice)) {
      Choices.insert_range(
          drop_begin(cast<User>(Choice)->operand_values(), isa<SelectInst>(Choice)));
      continue;
    }
    StringRef Format;
    auto Own =
        getConstantStringInfo(Choice, Format) ? parse(Format, Call, FormatArgument) : std::nullopt;
    if (!Own || (Agreed && Own != Agreed))
      return std::nullopt;
    Agreed = Own;
  }
  return Agreed;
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
  for (const Text &Each : textsOf(Original, Roles.size() - 1).value_or(SmallVector<Text>())) {
    // A negative precision counts as none.
    Value *Most = Each.PrecisionPrecedes ? Builder.CreateSExt(Call.getArgOperand(Each.Argument - 1),
                                                              Builder.getInt64Ty())
                                         : Builder.getInt64(Each.Precision.value_or(-1));
    keep(Call, Each.Argument, Most, true);
  }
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
