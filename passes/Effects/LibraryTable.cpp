#include "Effects/LibraryTable.h"

using namespace llvm;

namespace pcc {
namespace library {

static constexpr Row Table[] = {
#define FUNCTIONS(...) {__VA_ARGS__},
#include "Effects/Library.def"
#undef FUNCTIONS
};

/// The symbol of the float or the long double form of a function on doubles.
static std::string inPrecision(StringRef Name, bool IsFloat) {
  if (Name.consume_back("dc3"))
    return (Name + (IsFloat ? "sc3" : "xc3")).str();
  StringRef Reentrant = Name.consume_back("_r") ? "_r" : "";
  return (Name + (IsFloat ? "f" : "l") + Reentrant).str();
}

/// glibc's names for the forms on `_Float32` and its like, which LLVM does not know and never
/// folds.
static void addAliases(StringMap<Row> &Rows, Row Alias) {
  static constexpr std::pair<StringLiteral, Type::TypeID> Forms[] = {{"f32", Type::FloatTyID},
                                                                     {"f64", Type::DoubleTyID},
                                                                     {"f32x", Type::DoubleTyID},
                                                                     {"f64x", Type::X86_FP80TyID}};
  StringRef Stem = Alias.Name, Ending = Stem.consume_back("_r") ? "_r" : "";
  Alias.From = Extra;
  Alias.Class = Plain;
  Alias.Flags = 0;
  for (auto [Suffix, Real] : Forms)
    (Rows[(Stem + Suffix + Ending).str()] = Alias).Real = Real;
}

static StringMap<Row> rowsBySymbol() {
  StringMap<Row> Rows;
  for (const Row &Shared : Table)
    for (StringRef Name : split(Shared.Name, ' ')) {
      Row Own = Shared;
      Own.Name = Name;
      Rows[Name] = Own;
      if (Own.Prototype.find_first_of("rRc") == StringRef::npos)
        continue;
      for (Type::TypeID Real : {Type::FloatTyID, Type::X86_FP80TyID})
        (Rows[inPrecision(Name, Real == Type::FloatTyID)] = Own).Real = Real;
      addAliases(Rows, Own);
    }
  return Rows;
}

const Row &rowOf(StringRef Symbol) {
  static const StringMap<Row> Rows = rowsBySymbol();
  static constexpr Row Unknown{};
  auto Found = Rows.find(Symbol);
  return Found == Rows.end() ? Unknown : Found->second;
}

const Row &rowOf(const CallBase &Call) {
  const auto *F = dyn_cast<Function>(Call.getCalledOperand());
  StringRef Name = F && F->isDeclaration() ? F->getName() : "";
  return rowOf(Name.consume_front("llvm.") ? Name.split('.').first : Name);
}

Type *typeOf(char Letter, const Row &Within, LLVMContext &Context) {
  Type *Real = Type::getPrimitiveType(Context, Within.Real);
  switch (toLower(Letter)) {
  case 'v':
    return Type::getVoidTy(Context);
  case 'i':
    return Type::getInt32Ty(Context);
  case 'l':
    return Type::getInt64Ty(Context);
  case 'r':
    return Real;
  case 'f':
    return Type::getFloatTy(Context);
  case 'd':
    return Type::getDoubleTy(Context);
  case 'q':
    return StructType::get(Type::getInt64Ty(Context), Type::getInt64Ty(Context));
  case 'x':
    return Type::getX86_FP80Ty(Context);
  case 'c':
    if (Real->isFloatTy())
      return FixedVectorType::get(Real, 2);
    return StructType::get(Real, Real);
  default:
    return PointerType::getUnqual(Context);
  }
}

/// The type that clang gives the function on x86-64.
static FunctionType *prototypeOf(const Row &Known, LLVMContext &Context) {
  SmallVector<Type *> Parameters;
  for (char Letter : Known.Prototype.drop_front())
    if (Letter == 'c' && Known.Real == Type::DoubleTyID)
      Parameters.append(2, Type::getDoubleTy(Context));
    else if (isUpper(Letter) || (Letter == 'c' && Known.Real == Type::X86_FP80TyID))
      Parameters.push_back(PointerType::getUnqual(Context));
    else
      Parameters.push_back(typeOf(Letter, Known, Context));
  return FunctionType::get(typeOf(Known.Prototype.front(), Known, Context), Parameters, false);
}

bool hasArgumentsOfRow(const CallBase &Call) {
  const Row &Known = rowOf(Call);
  auto Fits = [](const Value *Given, const Type *Wanted) {
    return Given->getType()->getTypeID() == Wanted->getTypeID();
  };
  return !Known.Prototype.empty() &&
         equal(Call.args(), prototypeOf(Known, Call.getContext())->params(), Fits);
}

} // namespace library

using namespace library;

static constexpr StringLiteral OwnAttribute = "pcc-not-libm";

/// Whether the callee is the library's, and not a function of the program's with that name.
static bool callsLibrary(const CallBase &Call, const Row &Known) {
  const Function *F = Call.getCalledFunction();
  // The headers ask for a checked form by its built-in name, which `-fno-builtin` leaves alone.
  if (!F || F->isIntrinsic() || F->hasFnAttribute(OwnAttribute) ||
      (Call.isNoBuiltin() && !Known.Roles.contains('x')) ||
      F->getFunctionType() != prototypeOf(Known, F->getContext()))
    return false;
  // A complex long double is passed as a copy in memory, and a mere pointer is no such thing.
  return !Known.Prototype.contains('c') || all_of(Call.args(), [&](const Use &Given) {
    return !Given->getType()->isPointerTy() || Call.isByValArgument(Given.getOperandNo());
  });
}

bool isProvedCall(const CallBase &Call) {
  const Row &Known = rowOf(Call);
  return Known.Threads == Proved && callsLibrary(Call, Known);
}

bool isDivision(const CallBase &Call) {
  const Row &Known = rowOf(Call);
  return Known.has(Divides) && callsLibrary(Call, Known);
}

bool isMathCall(const CallBase &Call) { return rowOf(Call).From != Libc && isProvedCall(Call); }

bool isReentrantCall(const CallBase &Call) {
  return Call.getCalledFunction() && rowOf(Call).Threads == Profiled && hasArgumentsOfRow(Call);
}

void keepMathExtensions(Module &M, const StringSet<> &FromHeader) {
  for (Function &F : M)
    if (rowOf(F.getName()).From == Extra && F.isDeclaration() && !FromHeader.contains(F.getName()))
      F.addFnAttr(OwnAttribute);
}

void keepMathExtensions(Module &M, const json::Array *FromHeader) {
  StringSet<> Names;
  for (size_t Index = 0; FromHeader && Index < FromHeader->size(); ++Index)
    Names.insert((*FromHeader)[Index].getAsString().value_or(""));
  keepMathExtensions(M, Names);
}

} // namespace pcc
