#include "Legality/Encoding/Wording.h"

#include "llvm/BinaryFormat/Dwarf.h"

using namespace llvm;

namespace pcc {

/// Of an expression, in nodes. Every text is stored in the user's program.
static constexpr unsigned LargestShown = 24;

/// The type behind typedefs and qualifiers.
static const DIType *bare(const DIType *Type) {
  for (const DIDerivedType *Named; (Named = dyn_cast_or_null<DIDerivedType>(Type)) &&
                                   !Named->getSizeInBits() &&
                                   Named->getTag() != dwarf::DW_TAG_pointer_type;)
    Type = Named->getBaseType();
  return Type;
}

static Int bytesOf(const DIType *Type) { return Type ? Type->getSizeInBits() / 8 : 0; }

namespace {
/// An lvalue. `Arrow` says that the text is still that of a pointer to it.
struct Place {
  std::string Text;
  const DIType *Type;
  bool Arrow = false;

  void enterElement(const DIType *Element, Int &Offset) {
    Text += "[]";
    Type = bare(Element);
    Arrow = false;
    if (Int Size = bytesOf(Type))
      Offset = (Offset % Size + Size) % Size;
  }

  /// Goes down to the member or element that holds the byte at `Offset`, if there is one.
  bool enter(Int &Offset) {
    const auto *Whole = dyn_cast_or_null<DICompositeType>(Type);
    if (Whole && Whole->getTag() == dwarf::DW_TAG_array_type) {
      enterElement(Whole->getBaseType(), Offset);
      return true;
    }
    for (const DINode *Element : Whole ? Whole->getElements() : DINodeArray()) {
      const auto *Member = dyn_cast<DIDerivedType>(Element);
      if (!Member || Member->isStaticMember() ||
          !is_contained({dwarf::DW_TAG_member, dwarf::DW_TAG_inheritance}, Member->getTag()))
        continue;
      const DIType *Held = bare(Member->getBaseType());
      Int Within = Offset - Member->getOffsetInBits() / 8;
      if (Within < 0 || Within >= bytesOf(Held) || isEmptyClass(*Held))
        continue;
      // The members of a library's class, such as a vector's pointers, mean nothing to its user.
      if (StringRef Name = Member->getName(); !Name.empty() && !Name.starts_with("_"))
        Text += (std::exchange(Arrow, false) ? "->" : ".") + Name.str();
      Type = Held;
      Offset = Within;
      return true;
    }
    return false;
  }

  static bool isEmptyClass(const DIType &Held) {
    return isa<DICompositeType>(Held) && bytesOf(&Held) == 1;
  }
};
} // namespace

static Place placeOf(const Variable &V) {
  if (const DIGlobalVariable *Declared = V.IsGlobal ? declarationOf(*V.StandIn) : nullptr)
    return {Declared->getName().str(), bare(Declared->getType())};
  return {V.Name.empty() ? "?" : V.Name, V.Debug ? bare(V.Debug->getType()) : nullptr};
}

static Place placeAt(Expr Address) {
  // The pointer is the operand that is not scaled.
  Expr Base;
  for (const Term &T : terms(Address))
    if (!Base && T.Weight == 1 &&
        (T.Atom->Kind == Op::Address || (T.Atom->Kind == Op::Load && T.Atom->Value == 8)))
      Base = T.Atom;
  if (!Base)
    return {"?", nullptr};
  Int Offset = constantTerm(Address);
  Place Found = Base->Kind == Op::Address ? placeOf(variableAt(Base)) : placeAt(Base->Operands[0]);
  if (Base->Kind == Op::Load) {
    const auto *Pointer = dyn_cast_or_null<DIDerivedType>(Found.Type);
    const DIType *Target = Pointer ? bare(Pointer->getBaseType()) : nullptr;
    bool IsReference = Pointer && Pointer->getTag() != dwarf::DW_TAG_pointer_type;
    if (IsReference || (isa_and_nonnull<DICompositeType>(Target) && Address == Base + Offset &&
                        Offset >= 0 && Offset < bytesOf(Target)))
      Found = {Found.Text, Target, !IsReference};
    else
      Found.enterElement(Target, Offset);
  }
  while (Found.enter(Offset))
    ;
  return Found;
}

std::string arrayInWords(Expr Base) {
  if (Base->Kind == Op::Address)
    return placeOf(variableAt(Base)).Text;
  return Base->Kind == Op::Load ? placeAt(Base->Operands[0]).Text : "?";
}

static std::string operand(Expr E) {
  bool IsBare = is_contained({Op::Constant, Op::Load, Op::Min, Op::Max, Op::Product}, E->Kind);
  return IsBare ? inWords(E) : "(" + inWords(E) + ")";
}

static std::string joined(ArrayRef<Expr> Parts, StringRef Sign, std::string (*Each)(Expr)) {
  return join(to_vector(map_range(Parts, Each)), Sign);
}

static std::string sumInWords(Expr E) {
  std::string Text;
  for (const Term &T : terms(E)) {
    Text += Text.empty() ? (T.Weight < 0 ? "-" : "") : (T.Weight < 0 ? " - " : " + ");
    std::string Weight = decimal(magnitude(T.Weight));
    Text += T.Atom->isConstant() ? Weight : (Weight == "1" ? "" : Weight + " * ") + operand(T.Atom);
  }
  return Text;
}

/// With each term on the side where it is positive.
static std::string comparison(Expr Gap, StringRef Sign) {
  Expr Right = 0;
  for (const Term &T : terms(Gap))
    if (T.Weight < 0)
      Right = Right - T.Atom * T.Weight;
  Expr Left = Gap + Right;
  if (Sign == " >= " && constantTerm(Right) == 1) {
    Sign = " > ";
    Right = Right - 1;
  }
  if (Left->isConstant() && Sign.contains('>'))
    return inWords(Right) + (Sign == " > " ? " < " : " <= ") + inWords(Left);
  return inWords(Left) + Sign.str() + inWords(Right);
}

static std::string connected(Expr E) {
  SmallVector<std::string> Parts;
  unsigned Size = 0;
  for (Expr Part : E->Operands) {
    if (!Parts.empty() && (Size += Part->Size) > LargestShown) {
      Parts.emplace_back("...");
      break;
    }
    Parts.push_back(Part->Kind == Op::Or ? operand(Part) : inWords(Part));
  }
  return join(Parts, E->Kind == Op::And ? " && " : " || ");
}

std::string inWords(Expr E) {
  static const std::map<Op, StringRef> Signs = {
      {Op::Product, " * "}, {Op::FloorDiv, " / "}, {Op::Div, " / "},    {Op::Rem, " % "},
      {Op::BitAnd, " & "},  {Op::BitOr, " | "},    {Op::BitXor, " ^ "}, {Op::Shl, " << "}};
  ArrayRef<Expr> Operands = E->Operands;
  switch (E->Kind) {
  case Op::Constant:
    return decimal(E->Value);
  case Op::Address:
    return "&" + arrayInWords(E);
  case Op::Load:
    return placeAt(Operands[0]).Text;
  case Op::Temporary:
    return E->Value ? "greatest index" : "least index";
  case Op::Group:
  case Op::Wrap:
    return inWords(Operands[0]);
  case Op::NonNegative:
    return comparison(Operands[0], " >= ");
  case Op::Zero:
  case Op::NonZero:
    return comparison(Operands[0], E->Kind == Op::Zero ? " == " : " != ");
  case Op::And:
  case Op::Or:
    return connected(E);
  default:
    break;
  }
  if (Operands.empty() || E->Size > 2 * LargestShown)
    return "...";
  if (E->Kind == Op::Sum)
    return sumInWords(E);
  if (E->Kind == Op::Select)
    return inWords(Operands[0]) + " ? " + operand(Operands[1]) + " : " + operand(Operands[2]);
  if (E->Kind == Op::Min || E->Kind == Op::Max)
    return (E->Kind == Op::Min ? "min(" : "max(") + joined(Operands, ", ", inWords) + ")";
  return joined(Operands, Signs.at(E->Kind), operand);
}

/// A sum is put in parentheses if it `IsFactor`.
static std::string computed(const Region &Where, Evaluator &Values, Value *V, bool IsFactor,
                            unsigned Depth) {
  static const std::map<unsigned, StringRef> Signs = {
      {Instruction::Add, " + "},  {Instruction::Sub, " - "},  {Instruction::Mul, " * "},
      {Instruction::SDiv, " / "}, {Instruction::UDiv, " / "}, {Instruction::SRem, " % "},
      {Instruction::URem, " % "}, {Instruction::Shl, " << "}};
  constexpr unsigned Deepest = 4;
  // Conversions are not shown, nor the phis that only carry a value out of a loop.
  while (isa<CastInst>(V) || (isa<PHINode>(V) && cast<PHINode>(V)->getNumIncomingValues() == 1))
    V = cast<Instruction>(V)->getOperand(0);
  if (auto *I = dyn_cast<BinaryOperator>(V);
      I && Signs.contains(I->getOpcode()) && Depth < Deepest) {
    bool IsSum = is_contained({Instruction::Add, Instruction::Sub}, I->getOpcode());
    std::string Text =
        computed(Where, Values, I->getOperand(0), !IsSum, Depth + 1) +
        Signs.at(I->getOpcode()).str() +
        computed(Where, Values, I->getOperand(1), I->getOpcode() != Instruction::Add, Depth + 1);
    return IsSum && IsFactor ? "(" + Text + ")" : Text;
  }
  for (const Slot &S : Where.slots())
    if (S.Entering == V)
      return placeOf(*S.Of).Text;
  // Promotion names a variable's phis "j.0", "j.1" and so on.
  if (isa<PHINode>(V) && V->getName().contains('.') && !V->getName().starts_with("."))
    return V->getName().split('.').first.str();
  return isa<LoadInst, ConstantInt>(V) ? inWords(Values.symbol(V).Value) : "...";
}

std::string inWords(const Region &Where, Evaluator &Values, Value *V) {
  return computed(Where, Values, V, false, 0);
}

} // namespace pcc
