#include "Ordered/Streams.h"
#include "Ordered/Markers.h"
#include "Ordered/Objects.h"
#include "Ordered/Output.h"
#include "runtime/ordered/pcc_streams.h"

#include "llvm/IR/PatternMatch.h"
#include "llvm/Transforms/Utils/Local.h"

using namespace llvm;

namespace pcc::ordered {

namespace {
/// What follows the stream among a function's arguments.
enum class Operand { Unknown, Values, Manipulator, Bytes, PaddedBytes, CString, String };
} // namespace

static Operand operandOf(StringRef Name) {
  auto Among = [&](std::initializer_list<StringRef> Names, Operand Is) {
    return is_contained(Names, Name) ? Is : Operand::Unknown;
  };
  if (Name.consume_front("_ZNSolsE")) {
    if (Name == "PKv" || (Name.size() == 1 && StringRef("bstijlmxyfde").contains(Name)))
      return Operand::Values;
    return Among({"PFRSoS_E", "PFRSt8ios_baseS0_E"}, Operand::Manipulator);
  }
  if (Name.consume_front("_ZNSo9_M_insertI"))
    return Name.consume_back("EERSoT_")
               ? Among({"b", "l", "m", "x", "y", "d", "e", "PKv"}, Operand::Values)
               : Operand::Unknown;
  if (Name.consume_front("_ZStlsISt11char_traitsIcEERSt13basic_ostreamIcT_ES5_"))
    return Among({"c", "a", "h", "PKc", "PKa", "PKh"},
                 Name.size() == 1 ? Operand::Values : Operand::CString);
  if (Name.consume_front("_ZStlsIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_"))
    return Among({"St5_Setw", "St13_Setprecision", "St8_SetfillIS3_E", "St8_Setbase",
                  "St12_Setiosflags", "St14_Resetiosflags"},
                 Operand::Values);
  if (Name == "_ZStlsIcSt11char_traitsIcESaIcEERSt13basic_ostreamIT_T0_ES7_"
              "RKNSt7__cxx1112basic_stringIS4_S5_T1_EE")
    return Operand::String;
  if (Name == "_ZSt16__ostream_insertIcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_PKS3_l")
    return Operand::PaddedBytes;
  if (Name == "_ZNSo5writeEPKcl")
    return Operand::Bytes;
  if (Name.consume_back("IcSt11char_traitsIcEERSt13basic_ostreamIT_T0_ES6_"))
    return Among({"_ZSt4endl", "_ZSt4ends", "_ZSt5flush"}, Operand::Values);
  return Among({"_ZNSo3putEc", "_ZNSo5flushEv"}, Operand::Values);
}

static bool isManipulator(const Value *V) {
  StringRef Name = isa<Function>(V) ? V->getName() : "";
  if (!Name.consume_back("RSt8ios_base"))
    return operandOf(Name) == Operand::Values;
  return Name.consume_front("_ZSt") &&
         is_contained({"dec",         "hex",          "oct",       "fixed",      "scientific",
                       "hexfloat",    "defaultfloat", "left",      "right",      "internal",
                       "boolalpha",   "noboolalpha",  "showbase",  "noshowbase", "showpoint",
                       "noshowpoint", "showpos",      "noshowpos", "uppercase",  "nouppercase",
                       "unitbuf",     "nounitbuf"},
                      Name.drop_while(isDigit));
}

bool isInsertion(const CallBase &Call) {
  const Function *Callee = Call.getCalledFunction();
  if (!Callee || !Callee->isDeclarationForLinker() || !Call.getType()->isPointerTy())
    return false;
  Operand Takes = operandOf(Callee->getName());
  return Takes == Operand::Manipulator ? isManipulator(Call.getArgOperand(1))
                                       : Takes != Operand::Unknown;
}

static CallInst &replace(CallInst &Call, StringRef Helper, ArrayRef<Value *> Operands) {
  IRBuilder<> Builder(&Call);
  CallInst *New = mark(Builder, Helper, Builder.getVoidTy(), Operands);
  Call.eraseFromParent();
  return *New;
}

CallInst &prepareInsertion(CallInst &Call) {
  IRBuilder<> Builder(&Call);
  Operand Takes = operandOf(Call.getCalledFunction()->getName());
  if (Takes == Operand::Values || Takes == Operand::Manipulator)
    return Call;
  Value *Stream = Call.getArgOperand(0), *Text = Call.getArgOperand(1);
  if (Takes == Operand::CString) {
    keep(Call, 1, Builder.getInt64(-1), true);
    return Call;
  }
  if (Takes == Operand::String) {
    Value *Length = Builder.CreateLoad(
        Builder.getInt64Ty(), Builder.CreatePtrAdd(Text, Builder.getInt64(__pcc_string_length)));
    CallInst &New =
        replace(Call, Insert, {Stream, Builder.CreateLoad(Text->getType(), Text), Length});
    keep(New, 1, Length, false);
    return New;
  }
  // A `char` comes here only if the stream has a width, which no earlier stage knows.
  if (Takes == Operand::PaddedBytes && Call.getArgOperand(2) == Builder.getInt64(1)) {
    Value *Byte = Builder.CreateLoad(Builder.getInt8Ty(), Text);
    return replace(Call, InsertByte, {Stream, Builder.CreateZExt(Byte, Builder.getInt64Ty())});
  }
  keep(Call, 1, Call.getArgOperand(2), false);
  return Call;
}

namespace {

/// An access to the virtual base of `Stream`, at `Offset` in it.
struct Field {
  Instruction *At;
  Value *Stream, *BaseOffset;
  int64_t Offset;
};

} // namespace

/// Where the Itanium ABI keeps the offset of the first virtual base, from a table's address point.
constexpr int64_t BaseOffsetSlot = -24;

/// The virtual table from which V loads that offset, or null.
static Value *tableOf(Value *V) {
  auto *Load = dyn_cast<LoadInst>(V);
  int64_t Offset = 0;
  Value *Table = Load ? GetPointerBaseWithConstantOffset(Load->getPointerOperand(), Offset,
                                                         Load->getDataLayout())
                      : nullptr;
  return Offset == BaseOffsetSlot ? Table : nullptr;
}

static std::optional<Field> fieldAt(Instruction &I) {
  Value *Pointer = getLoadStorePointerOperand(&I);
  if (!Pointer)
    return std::nullopt;
  int64_t Offset = 0;
  auto *Base =
      dyn_cast<GEPOperator>(GetPointerBaseWithConstantOffset(Pointer, Offset, I.getDataLayout()));
  if (!Base || Base->getNumIndices() != 1 || !Base->getSourceElementType()->isIntegerTy(8))
    return std::nullopt;
  Value *Index = Base->getOperand(1);
  auto *Merge = dyn_cast<PHINode>(Index);
  if (!tableOf(Index) && !(Merge && any_of(Merge->incoming_values(), tableOf)))
    return std::nullopt;
  return Field{&I, Base->getPointerOperand(), Index, Offset};
}

/// The optimiser may have carried the offset here from elsewhere.
static void confirmBase(const Field &Used) {
  using namespace PatternMatch;
  if (Value *Table = tableOf(Used.BaseOffset);
      Table && match(Table, m_Load(m_Specific(Used.Stream))))
    return;
  IRBuilder<> Builder(Used.At);
  Value *Table = Builder.CreateLoad(Builder.getPtrTy(), Used.Stream);
  Value *Own = Builder.CreateLoad(Used.BaseOffset->getType(),
                                  Builder.CreatePtrAdd(Table, Builder.getInt64(BaseOffsetSlot)));
  leaveIf(Builder, Builder.CreateICmpNE(Own, Used.BaseOffset));
}

/// What stands for the access, given the result of the stream's admission.
static Value *translate(const Field &Used, Value *Facet) {
  IRBuilder<> Builder(Used.At);
  Type *T = getLoadStoreType(Used.At);
  auto *Store = dyn_cast<StoreInst>(Used.At);
  auto Size = int64_t(Used.At->getDataLayout().getTypeStoreSize(T));
  if (!Store && Used.Offset == __pcc_ctype && T->isPointerTy())
    return Facet;
  if (Used.Offset == __pcc_has_fill && T->isIntegerTy(8) &&
      (!Store || Store->getValueOperand() == Builder.getInt8(1)))
    return Builder.getInt8(1);
  bool IsFormat = Used.Offset >= __pcc_format_start &&
                  Used.Offset + Size <= (Store ? __pcc_format_end : __pcc_state_end);
  if (!T->isIntegerTy() || T->getIntegerBitWidth() > 64 ||
      !(IsFormat || (Used.Offset == __pcc_fill && Size == 1)))
    throw Obstacle(Reason::UnknownCall, "std::ios");
  SmallVector<Value *> Operands{Used.Stream, Builder.getInt64(Used.Offset), Builder.getInt64(Size)};
  if (Store)
    Operands.push_back(Builder.CreateZExt(Store->getValueOperand(), Builder.getInt64Ty()));
  CallInst *Call = mark(Builder, Store ? SetField : GetField,
                        Store ? Builder.getVoidTy() : Builder.getInt64Ty(), Operands);
  markOutput(*Call);
  return Store ? Call : Builder.CreateTrunc(Call, T);
}

static bool writesToStream(const Instruction &I) {
  return isCallTo(I, Insert) || isCallTo(I, InsertByte) ||
         (isOutput(I) && isInsertion(cast<CallInst>(I)));
}

bool admitStreams(Iteration &Copy) {
  Function &F = Copy.code();
  // Which objects are streams is a guess, which their admission confirms.
  Objects Names(Copy);
  SmallVector<Objects::Place> Streams;
  for (Instruction &I : instructions(F))
    if (writesToStream(I))
      Streams.push_back(Names.placeOf(I.getOperand(0)));
  if (Streams.empty())
    return false;
  auto SeemsStream = [&](const Value *V) {
    // In a stream for both directions, the half for output starts here.
    constexpr int64_t OutputHalf = 16;
    return any_of(Streams, [Own = Names.placeOf(V)](Objects::Place Other) {
      return Own.Object == Other.Object &&
             is_contained({0L, OutputHalf}, Other.Offset - Own.Offset);
    });
  };
  SmallVector<Field> Uses;
  for (BasicBlock *Block : ReversePostOrderTraversal(&F))
    for (Instruction &I : *Block)
      if (writesToStream(I))
        Uses.push_back({&I, I.getOperand(0), nullptr, 0});
      else if (std::optional<Field> Used = fieldAt(I); Used && SeemsStream(Used->Stream))
        Uses.push_back(*Used);

  bool NeedsFill = any_of(Uses, [](const Field &Used) { return Used.Offset == __pcc_has_fill; });
  DominatorTree Dominators(F);
  DenseMap<const Value *, SmallVector<CallInst *, 2>> Admissions;
  SmallVector<std::pair<Instruction *, Value *>> Translated;
  for (const Field &Used : Uses) {
    auto &Own = Admissions[Used.Stream];
    auto *Earlier =
        find_if(Own, [&](CallInst *Each) { return Dominators.dominates(Each, Used.At); });
    IRBuilder<> Builder(Used.At);
    CallInst *Facet = Earlier != Own.end()
                          ? *Earlier
                          : Own.emplace_back(admit(Builder, AdmitStream,
                                                   {Used.Stream, Builder.getInt64(NeedsFill)}));
    if (!Used.BaseOffset)
      continue;
    confirmBase(Used);
    Translated.emplace_back(Used.At, translate(Used, Facet));
  }
  for (auto [Old, New] : Translated) {
    if (isa<LoadInst>(Old))
      Old->replaceAllUsesWith(New);
    Old->eraseFromParent();
  }
  return true;
}

} // namespace pcc::ordered
