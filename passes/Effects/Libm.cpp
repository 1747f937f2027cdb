#include "Effects/Libm.h"

#include "llvm/ADT/StringExtras.h"
#include "llvm/IR/Module.h"

using namespace llvm;

namespace pcc {
namespace {

/// Functions of one prototype. `Signature` has a letter for the result and for each parameter:
/// void, int, long, real, complex or x87 long double. A capital is a pointer that is written.
struct Family {
  StringLiteral Signature, Names;
  bool IsExtension = false;
};

// lgamma and gamma are missing because they write a global.
constexpr Family Families[] = {
    {"rr", "acos acosh asin asinh atan atanh cbrt ceil cos cosh erf erfc exp exp2 expm1 fabs floor "
           "log log10 log1p log2 logb nearbyint rint round sin sinh sqrt tan tanh tgamma trunc"},
    {"rrr", "atan2 copysign fdim fmax fmin fmod hypot nextafter pow remainder"},
    {"rrrr", "fma"},
    {"rrx", "nexttoward"},
    {"rri", "ldexp scalbn"},
    {"rrl", "scalbln"},
    {"ir", "ilogb"},
    {"lr", "llrint llround lrint lround"},
    {"rrI", "frexp"},
    {"rrR", "modf"},
    {"rrrI", "remquo"},
    {"rc", "cabs carg cimag creal"},
    {"cc", "cacos cacosh casin casinh catan catanh ccos ccosh cexp clog conj cproj csin csinh "
           "csqrt ctan ctanh"},
    {"ccc", "cpow"},
    {"ii", "abs"},
    {"ll", "labs llabs"},
    {"rr",
     "acospi asinpi atanpi cospi exp10 exp10m1 exp2m1 j0 j1 log10p1 log2p1 logp1 nextdown nextup "
     "roundeven rsqrt significand sinpi tanpi y0 y1",
     true},
    {"rrr",
     "atan2pi drem fmaximum fmaximum_mag fmaximum_mag_num fmaximum_num fmaxmag fminimum "
     "fminimum_mag fminimum_mag_num fminimum_num fminmag powr scalb",
     true},
    {"rir", "jn yn", true},
    {"rrl", "compoundn pown rootn", true},
    {"ir", "finite", true},
    {"lr", "llogb", true},
    {"rrI", "lgamma_r", true},
    {"vrRR", "sincos", true},
    {"cc", "clog10", true}};

struct MathFunction {
  StringRef Signature;
  Type::TypeID Real;
  bool IsExtension;
};

} // namespace

static constexpr StringLiteral OwnAttribute = "pcc-not-libm";

static StringMap<MathFunction> listMathFunctions() {
  struct Precision {
    StringLiteral Suffix, Mode;
    Type::TypeID Real;
  };
  StringMap<MathFunction> Known;
  for (auto [Suffix, Mode, Real] :
       {Precision{"", "d", Type::DoubleTyID}, Precision{"f", "s", Type::FloatTyID},
        Precision{"l", "x", Type::X86_FP80TyID}}) {
    for (const Family &Each : Families)
      for (StringRef Name : split(Each.Names, ' ')) {
        StringRef Reentrant = Name.consume_back("_r") ? "_r" : "";
        if (Suffix.empty() || Each.Signature.find_first_of("rc") != StringRef::npos)
          Known[(Name + Suffix + Reentrant).str()] = {Each.Signature, Real, Each.IsExtension};
      }
    // Clang calls these to multiply and divide complex numbers.
    for (StringRef Operation : {"__mul", "__div"})
      Known[(Operation + Mode + "c3").str()] = {"crrrr", Real, false};
  }
  return Known;
}

static const MathFunction *mathFunction(StringRef Name) {
  static const StringMap<MathFunction> Known = listMathFunctions();
  auto Found = Known.find(Name);
  return Found == Known.end() ? nullptr : &Found->second;
}

/// The type that clang gives the function on x86-64.
static FunctionType *prototypeOf(const MathFunction &Known, LLVMContext &Context) {
  Type *Real = Type::getPrimitiveType(Context, Known.Real);
  auto TypeOf = [&](char Letter) -> Type * {
    switch (Letter) {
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
  };
  SmallVector<Type *> Parameters;
  for (char Letter : Known.Signature.drop_front())
    if (Letter == 'c' && Real->isDoubleTy())
      Parameters.append(2, Real);
    else if (Letter == 'c' && Real->isX86_FP80Ty())
      Parameters.push_back(PointerType::getUnqual(Context));
    else
      Parameters.push_back(TypeOf(Letter));
  return FunctionType::get(TypeOf(Known.Signature.front()), Parameters, /*isVarArg=*/false);
}

bool isMathCall(const CallBase &Call) {
  const Function *F = Call.getCalledFunction();
  const MathFunction *Known = F && F->isDeclaration() ? mathFunction(F->getName()) : nullptr;
  if (!Known || Call.isNoBuiltin() || F->hasFnAttribute(OwnAttribute) ||
      F->getFunctionType() != prototypeOf(*Known, F->getContext()))
    return false;
  // A complex long double is passed as a copy in memory, and a mere pointer is no such thing.
  return !Known->Signature.contains('c') || all_of(Call.args(), [&](const Use &Given) {
    return !Given->getType()->isPointerTy() || Call.isByValArgument(Given.getOperandNo());
  });
}

Type *storedByMathCall(const CallBase &Call) {
  return mathFunction(Call.getCalledFunction()->getName())->Signature.contains('I')
             ? Type::getInt32Ty(Call.getContext())
             : Call.getArgOperand(0)->getType();
}

void keepMathExtensions(Module &M, const StringSet<> &FromHeader) {
  for (Function &F : M)
    if (const MathFunction *Known = mathFunction(F.getName());
        Known && Known->IsExtension && F.isDeclaration() && !FromHeader.contains(F.getName()))
      F.addFnAttr(OwnAttribute);
}

} // namespace pcc
