#include "SameBits/SharedDefinitions.h"

#include "Effects/Library.h"
#include "SameBits/Operations.h"
#include "SameBits/Regions.h"

#include "llvm/ADT/SetVector.h"
#include "llvm/IR/InstIterator.h"

using namespace llvm;
using namespace pcc;

bool pcc::isSharedDefinition(const Function &F) {
  return !F.isDeclaration() && !F.isInterposable() && (!F.hasExactDefinition() || isReplaceable(F));
}

SmallVector<Function *> pcc::definitionsThatMayDiffer(Module &M) {
  SetVector<Function *> Affected;
  for (Function &F : M)
    if (!forksOf(F).empty() || any_of(instructions(F), dependsOnTarget))
      Affected.insert(&F);
  for (unsigned Index = 0; Index < Affected.size(); ++Index)
    for (User *U : Affected[Index]->users())
      if (auto *I = dyn_cast<Instruction>(U))
        Affected.insert(I->getFunction());
  SmallVector<Function *> Found;
  for (Function &F : M)
    if (isSharedDefinition(F) && !F.use_empty() && (isReplaceable(F) || Affected.contains(&F)))
      Found.push_back(&F);
  return Found;
}
