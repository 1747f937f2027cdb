#include "Ordered/Formatting.h"
#include "Obstacle.h"
#include "Ordered/Markers.h"

using namespace llvm;

namespace pcc::ordered {

Value *Text::mostBytes(IRBuilderBase &Builder, ArrayRef<Value *> Arguments) const {
  // A negative precision counts as none.
  return PrecisionPrecedes ? Builder.CreateSExt(Arguments[Argument - 1], Builder.getInt64Ty())
                           : Builder.getInt64(Precision.value_or(-1));
}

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

std::optional<SmallVector<Text>> textsOf(const CallBase &Call, unsigned FormatArgument) {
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

/// A letter for each parameter: the `b`uffer, its size `n`, the bound `x` that _FORTIFY_SOURCE
/// adds, a mere value `-`, and the `%` format.
static StringRef rolesOf(const CallBase &Call) {
  static const StringMap<StringRef> Functions = {{"sprintf", "b%"},
                                                 {"snprintf", "bn%"},
                                                 {"__sprintf_chk", "b-x%"},
                                                 {"__snprintf_chk", "bn-x%"}};
  const Function *Callee = Call.getCalledFunction();
  if (!Callee || !Callee->isDeclarationForLinker() || Call.isNoBuiltin() ||
      !Call.getType()->isIntegerTy(32))
    return "";
  StringRef Roles = Functions.lookup(Callee->getName());
  auto Fits = [](char Role, const Argument &Parameter) {
    return Role == 'b' || Role == '%' ? Parameter.getType()->isPointerTy()
                                      : Parameter.getType()->isIntegerTy(Role == '-' ? 32 : 64);
  };
  return equal(Roles, Callee->args(), Fits) ? Roles : "";
}

bool printsIntoBuffer(const CallBase &Call) {
  StringRef Roles = rolesOf(Call);
  return !Roles.empty() && textsOf(Call, Roles.size() - 1) &&
         none_of(seq<unsigned>(Call.arg_size()),
                 [&](unsigned Index) { return Call.isByValArgument(Index); });
}

constexpr StringLiteral FormatsAttribute = "pcc-formats";

void markFormatting(CallBase &Call) {
  Call.addFnAttr(Attribute::get(Call.getContext(), FormatsAttribute));
  Call.addFnAttr(Attribute::WillReturn);
  Call.setDoesNotThrow();
}

bool formats(const Instruction &I) {
  return isa<CallBase>(I) && cast<CallBase>(I).hasFnAttr(FormatsAttribute);
}

Value *copyFormatting(IRBuilderBase &Builder, const CallBase &Original,
                      SmallVector<Value *> Arguments, ModelCaller CallModel) {
  constexpr uint64_t LongestText = 4096;
  StringRef Roles = rolesOf(Original);
  auto SizeFor = [&](char Role) {
    return Roles.contains(Role) ? Arguments[Roles.find(Role)] : Builder.getInt64(-1);
  };
  Value *Room = Builder.getInt64(LongestText);
  SmallVector<Value *> Copies{CallModel("malloc", Room)};
  for (const Text &Each : textsOf(Original, Roles.size() - 1).value_or(SmallVector<Text>())) {
    Value *&String = Arguments[Each.Argument];
    leaveIf(Builder, Builder.CreateIsNull(String));
    Copies.push_back(String = CallModel("strndup", {String, Each.mostBytes(Builder, Arguments)}));
  }
  Type *Pointer = Builder.getPtrTy();
  FunctionCallee Print = Builder.GetInsertBlock()->getModule()->getOrInsertFunction(
      "snprintf", FunctionType::get(Original.getType(), {Pointer, Room->getType(), Pointer}, true));
  if (!cast<GlobalValue>(Print.getCallee())->isDeclarationForLinker())
    throw Obstacle(Reason::UnknownCall, "snprintf");
  SmallVector<Value *> Operands{Copies.front(), Room};
  append_range(Operands, drop_begin(Arguments, Roles.size() - 1));
  CallInst *Length = Builder.CreateCall(Print, Operands);
  markFormatting(*Length);
  Value *Bytes = Builder.CreateSExt(Length, Room->getType());
  leaveIf(Builder, Builder.CreateICmpUGE(Bytes, Room));
  if (Roles.contains('x'))
    leaveIf(Builder, Roles.contains('n') ? Builder.CreateICmpUGT(SizeFor('n'), SizeFor('x'))
                                         : Builder.CreateICmpUGE(Bytes, SizeFor('x')));
  CallModel("truncated_copy", {Arguments.front(), SizeFor('n'), Copies.front(), Bytes});
  for (Value *Each : Copies)
    CallModel("free", Each);
  return Length;
}

} // namespace pcc::ordered
