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

static StringMap<Row> rowsBySymbol() {
  StringMap<Row> Rows;
  for (const Row &Shared : Table)
    for (StringRef Name : split(Shared.Name, ' ')) {
      Row Own = Shared;
      Own.Name = Name;
      Rows[Name] = Own;
      if (Own.Prototype.find_first_of("rc") != StringRef::npos)
        for (Type::TypeID Real : {Type::FloatTyID, Type::X86_FP80TyID})
          (Rows[inPrecision(Name, Real == Type::FloatTyID)] = Own).Real = Real;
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

bool isProvedCall(const CallBase &Call) {
  const Row &Known = rowOf(Call);
  const Function *F = Call.getCalledFunction();
  // The headers ask for a checked form by its built-in name, which `-fno-builtin` leaves alone.
  if (Known.Threads != Proved || !F || F->isIntrinsic() || F->hasFnAttribute(OwnAttribute) ||
      (Call.isNoBuiltin() && !Known.Roles.contains('x')) ||
      F->getFunctionType() != prototypeOf(Known, F->getContext()))
    return false;
  // A complex long double is passed as a copy in memory, and a mere pointer is no such thing.
  return !Known.Prototype.contains('c') || all_of(Call.args(), [&](const Use &Given) {
    return !Given->getType()->isPointerTy() || Call.isByValArgument(Given.getOperandNo());
  });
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

} // namespace pcc
