#include "Ordered/Positions.h"

using namespace llvm;

namespace pcc::ordered {

bool hasLineTables(const Function &F) {
  const DISubprogram *Own = F.getSubprogram();
  return Own && Own->getUnit()->getEmissionKind() != DICompileUnit::NoDebug;
}

DILocation *inlinedAt(DILocation *At, DILocation *Call) {
  if (!At || !Call)
    return At ? At : Call;
  return DILocation::get(At->getContext(), At->getLine(), At->getColumn(), At->getScope(),
                         inlinedAt(At->getInlinedAt(), Call));
}

static DISubprogram *defineScope(StringRef Name, DIFile *File, unsigned Line, DICompileUnit &Unit) {
  LLVMContext &Context = Unit.getContext();
  auto *Type = DISubroutineType::get(Context, DINode::FlagZero, 0, MDTuple::get(Context, {}));
  auto Flags = DISubprogram::toSPFlags(/*IsLocalToUnit=*/true, /*IsDefinition=*/true,
                                       /*IsOptimized=*/true);
  return DISubprogram::getDistinct(Context, File, Name, "", File, Line, Type, Line, nullptr, 0, 0,
                                   DINode::FlagZero, Flags, &Unit);
}

namespace {

class Scopes {
public:
  Scopes(Function &Code, DICompileUnit &Unit) : Code(Code), Unit(Unit) {}

  DILocation *moved(const DILocation &At) {
    const DISubprogram *Old = At.getScope()->getSubprogram();
    const DILocation *Call = At.getInlinedAt();
    DISubprogram *&Scope = Known[Call ? Old : nullptr];
    if (!Scope)
      Scope =
          defineScope(Call ? Old->getName() : Code.getName(), Old->getFile(), Old->getLine(), Unit);
    if (!Call)
      Code.setSubprogram(Scope);
    DILocalScope *InFile = DILexicalBlockFile::get(Code.getContext(), Scope, At.getFile(), 0);
    return DILocation::get(Code.getContext(), At.getLine(), At.getColumn(), InFile,
                           Call ? moved(*Call) : nullptr);
  }

private:
  Function &Code;
  DICompileUnit &Unit;
  DenseMap<const DISubprogram *, DISubprogram *> Known; ///< Null stands for the function itself.
};

} // namespace

void settlePositions(Module &M) {
  if (M.debug_compile_units().empty())
    return;
  for (Function &F : M) {
    bool IsGenerated = F.getName().contains(".pcc_") || F.getName().starts_with("pcc.");
    if (F.getSubprogram() || !IsGenerated)
      continue;
    Scopes Own(F, **M.debug_compile_units_begin());
    for (Instruction &I : instructions(F))
      if (const DILocation *At = I.getDebugLoc())
        I.setDebugLoc(Own.moved(*At));
    // The verifier wants a position on each call between two functions that have any.
    for (Instruction &I : instructions(F))
      if (F.getSubprogram() && isa<CallBase>(I) && !I.getDebugLoc())
        I.setDebugLoc(DILocation::get(M.getContext(), 0, 0, F.getSubprogram()));
  }
}

} // namespace pcc::ordered
