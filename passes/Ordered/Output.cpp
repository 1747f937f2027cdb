#include "Ordered/Output.h"
#include "Ordered/Markers.h"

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
                                                 {"fwrite", "d--f"},
                                                 {"fputs_unlocked", "sf"},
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
};
} // namespace

/// The strings that a format prints. Nothing if it may write memory, reads errno, or is not plain.
static std::optional<SmallVector<Text>> textsOf(const CallBase &Call, unsigned FormatArgument) {
  StringRef Format;
  if (!getConstantStringInfo(Call.getArgOperand(FormatArgument), Format))
    return std::nullopt;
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

bool isOutput(const CallBase &Call) {
  StringRef Roles = rolesOf(Call);
  if (Roles.empty() || any_of(seq<unsigned>(Call.arg_size()),
                              [&](unsigned Index) { return Call.isByValArgument(Index); }))
    return false;
  return !Roles.ends_with("%") || textsOf(Call, Roles.size() - 1);
}

static bool isConstantData(const Value *Pointer) {
  SmallVector<const Value *> Objects;
  getUnderlyingObjects(Pointer, Objects);
  return all_of(Objects, [](const Value *Object) {
    const auto *Global = dyn_cast<GlobalVariable>(Object);
    return Global && Global->isConstant();
  });
}

static void keep(CallInst &Call, unsigned Argument, Value *MostBytes, bool IsString) {
  IRBuilder<> Builder(&Call);
  Value *Pointer = Call.getArgOperand(Argument);
  if (isConstantData(Pointer))
    return;
  leaveIf(Builder, Builder.CreateIsNull(Pointer));
  Call.setArgOperand(Argument, mark(Builder, Keep, Pointer->getType(),
                                    {Pointer, MostBytes, Builder.getInt1(IsString)}));
}

/// A stream in memory, or with the program's own functions, could change what the loop reads.
static void requireDescriptor(IRBuilder<> &Builder, Value *File) {
  // glibc's macros have made the layout of `FILE` part of its binary interface.
  constexpr uint64_t DescriptorOffset = 112;
  Value *Descriptor = Builder.CreateLoad(
      Builder.getInt32Ty(), Builder.CreatePtrAdd(File, Builder.getInt64(DescriptorOffset)));
  leaveIf(Builder, Builder.CreateIsNeg(Descriptor));
}

void prepareOutput(CallInst &Call) {
  IRBuilder<> Builder(&Call);
  StringRef Roles = rolesOf(Call);
  Value *Unlimited = Builder.getInt64(-1);
  size_t File = Roles.find('f');
  if (File == StringRef::npos) {
    Constant *Standard = Call.getModule()->getOrInsertGlobal("stdout", Builder.getPtrTy());
    requireDescriptor(Builder, Builder.CreateLoad(Builder.getPtrTy(), Standard));
  } else {
    leaveIf(Builder, Builder.CreateIsNull(Call.getArgOperand(File)));
    requireDescriptor(Builder, Call.getArgOperand(File));
  }
  if (Roles.starts_with("s"))
    keep(Call, 0, Unlimited, true);
  if (Roles.starts_with("d"))
    keep(Call, 0, Builder.CreateMul(Call.getArgOperand(1), Call.getArgOperand(2)), false);
  if (!Roles.ends_with("%"))
    return;
  for (const Text &Each : textsOf(Call, Roles.size() - 1).value_or(SmallVector<Text>())) {
    // A negative precision counts as none.
    Value *Most = Each.PrecisionPrecedes ? Builder.CreateSExt(Call.getArgOperand(Each.Argument - 1),
                                                              Builder.getInt64Ty())
                                         : Builder.getInt64(Each.Precision.value_or(-1));
    keep(Call, Each.Argument, Most, true);
  }
}

} // namespace pcc::ordered
