#include "Lowering/Lowering.h"

using namespace llvm;
using namespace pcc;

static constexpr uint64_t UnboundedStack = uint64_t(1) << 62;

namespace {

/// Each function counts once. That is no less than any one chain of calls uses.
struct Walk {
  const TargetLibraryInfo &Library;
  DenseMap<const Function *, bool> IsRunning;
  uint64_t Bytes = 0;
  bool IsBounded = true;

  bool isShallow(const Function &Declared) const {
    LibFunc Known;
    return Declared.isIntrinsic() || Declared.doesNotReturn() ||
           Declared.getName().starts_with("__pcc_") || Library.getLibFunc(Declared, Known);
  }

  void visitCallee(const Value &Target) {
    const auto *F = dyn_cast<Function>(Target.stripPointerCastsAndAliases());
    if (!F || F->isDeclaration()) {
      IsBounded &= F && isShallow(*F);
      return;
    }
    if (auto [Seen, IsNew] = IsRunning.try_emplace(F, true); !IsNew) {
      IsBounded &= !Seen->second;
      return;
    }
    IsBounded &= !F->isInterposable();
    for (const Instruction &I : instructions(F))
      visit(I);
    IsRunning[F] = false;
  }

  void visit(const Instruction &I) {
    if (const auto *Local = dyn_cast<AllocaInst>(&I)) {
      IsBounded &= Local->isStaticAlloca();
      Bytes += Local->getAllocationSize(I.getDataLayout()).value_or(TypeSize::getZero());
    } else if (const auto *Call = dyn_cast<CallBase>(&I); Call && !Call->isInlineAsm()) {
      for (unsigned Number : seq(Call->arg_size()))
        if (Type *Copied = Call->getParamByValType(Number))
          Bytes += I.getDataLayout().getTypeAllocSize(Copied);
      visitCallee(isFork(*Call) ? *Call->getArgOperand(RegionOperand) : *Call->getCalledOperand());
    }
  }
};

} // namespace

uint64_t pcc::stackUse(const Function &F, const TargetLibraryInfo &Library) {
  Walk Callees{Library, DenseMap<const Function *, bool>()};
  Callees.visitCallee(F);
  return Callees.Bytes | (Callees.IsBounded ? 0 : UnboundedStack);
}
