#include "SameBits/Sharing.h"

#include "Lowering/Lowering.h"

#include "llvm/IR/StructuralHash.h"

using namespace llvm;
using namespace pcc;

namespace {

/// Pairs the values and metadata of two functions. LLVM's FunctionComparator would overlook a
/// difference in alias scopes.
class Pairing {
public:
  bool areAlike(const Function &A, const Function &B) {
    if (A.getFunctionType() != B.getFunctionType() || A.getAttributes() != B.getAttributes() ||
        A.getCallingConv() != B.getCallingConv() || A.getComdat() != B.getComdat() ||
        A.getSection() != B.getSection() || personalityOf(A) != personalityOf(B))
      return false;
    auto PairValues = [&](const Value &Ours, const Value &Theirs) { return pair(&Ours, &Theirs); };
    auto PairBlocks = [&](const BasicBlock &Ours, const BasicBlock &Theirs) {
      return pair(&Ours, &Theirs) &&
             llvm::equal(Ours, Theirs, [&](auto &I, auto &J) { return areAlike(I, J); });
    };
    return llvm::equal(A.args(), B.args(), PairValues) && llvm::equal(A, B, PairBlocks);
  }

private:
  static const Constant *personalityOf(const Function &F) {
    return F.hasPersonalityFn() ? F.getPersonalityFn() : nullptr;
  }

  /// False if either already stands for another.
  bool pair(const void *A, const void *B) {
    return Forward.try_emplace(A, B).first->second == B &&
           Backward.try_emplace(B, A).first->second == A;
  }

  bool areAlike(const Instruction &A, const Instruction &B) {
    auto PairOperands = [&](const Value *Ours, const Value *Theirs) {
      return isa<Instruction, Argument, BasicBlock>(Ours) ? pair(Ours, Theirs) : Ours == Theirs;
    };
    if (!pair(&A, &B) || !A.isSameOperationAs(&B) || !A.hasSameSubclassOptionalData(&B) ||
        !llvm::equal(A.operand_values(), B.operand_values(), PairOperands))
      return false;
    if (const auto *Merge = dyn_cast<PHINode>(&A);
        Merge && !llvm::equal(Merge->blocks(), cast<PHINode>(B).blocks(), PairOperands))
      return false;
    // A case's value is no operand.
    if (const auto *Switch = dyn_cast<SwitchInst>(&A);
        Switch && !llvm::equal(Switch->cases(), cast<SwitchInst>(B).cases(),
                               [](auto X, auto Y) { return X.getCaseValue() == Y.getCaseValue(); }))
      return false;
    SmallVector<std::pair<unsigned, MDNode *>> Ours, Theirs;
    A.getAllMetadata(Ours);
    B.getAllMetadata(Theirs);
    return llvm::equal(Ours, Theirs, [&](const auto &X, const auto &Y) {
      return X.first == Y.first && areAlike(X.second, Y.second);
    });
  }

  bool areAlike(const Metadata *A, const Metadata *B) {
    if (!A || !B || A->getMetadataID() != B->getMetadataID())
      return A == B;
    if (const auto *Ours = dyn_cast<DILocation>(A)) {
      const auto *Theirs = cast<DILocation>(B);
      return Ours->getLine() == Theirs->getLine() && Ours->getColumn() == Theirs->getColumn() &&
             Ours->getFile() == Theirs->getFile() &&
             areAlike(Ours->getInlinedAt(), Theirs->getInlinedAt());
    }
    if (!isa<MDTuple>(A))
      return A == B || isa<DIAssignID>(A);
    bool IsNew = !Forward.contains(A);
    return pair(A, B) &&
           (!IsNew ||
            llvm::equal(cast<MDTuple>(A)->operands(), cast<MDTuple>(B)->operands(),
                        [&](const Metadata *X, const Metadata *Y) { return areAlike(X, Y); }));
  }

  DenseMap<const void *, const void *> Forward, Backward;
};

} // namespace

PreservedAnalyses ShareRegionsPass::run(Module &M, ModuleAnalysisManager &MAM) {
  auto &FAM = MAM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
  std::map<stable_hash, SmallVector<Function *>> Kept;
  bool Changed = false;
  for (Function &Region : make_early_inc_range(M)) {
    if (!Region.hasOneUse() || !Region.hasLocalLinkage() || forksOf(Region).empty())
      continue;
    SmallVector<Function *> &Similar = Kept[StructuralHash(Region)];
    auto *Twin = find_if(Similar, [&](Function *F) { return Pairing().areAlike(*F, Region); });
    if (Twin == Similar.end()) {
      Similar.push_back(&Region);
      continue;
    }
    Region.replaceAllUsesWith(*Twin);
    FAM.clear(Region, Region.getName());
    Region.eraseFromParent();
    Changed = true;
  }
  return Changed ? PreservedAnalyses::none() : PreservedAnalyses::all();
}
