// Nodes hold their links beside their data, so hulls cannot tell the two apart. Instead each
// iteration tests that the next node overlaps none before it.
#include "Ordered/Markers.h"
#include "Ordered/Objects.h"

using namespace llvm;

namespace pcc::ordered {

static std::optional<int64_t> offsetFrom(const PHINode &Node, const Value *Pointer) {
  constexpr int64_t LargestNode = 1 << 16;
  int64_t Offset = 0;
  bool IsMember = GetPointerBaseWithConstantOffset(Pointer, Offset, Node.getDataLayout()) == &Node;
  return IsMember && Offset > -LargestNode && Offset < LargestNode ? std::optional(Offset)
                                                                   : std::nullopt;
}

/// The range of the members that an iteration reaches, if it writes any.
static std::optional<Iteration::Members> membersOf(PHINode &Node) {
  Iteration::Members All{INT64_MAX, INT64_MIN};
  bool IsWritten = false;
  for (Instruction &I : instructions(Node.getFunction()))
    if (const Value *Pointer = getLoadStorePointerOperand(&I))
      if (std::optional<int64_t> Offset = offsetFrom(Node, Pointer)) {
        auto Bytes = int64_t(I.getDataLayout().getTypeStoreSize(getLoadStoreType(&I)));
        All = {std::min(All.Low, *Offset), std::max(All.High, *Offset + Bytes)};
        IsWritten |= isa<StoreInst>(I);
      }
  return IsWritten ? std::optional(All) : std::nullopt;
}

void separateNodes(Iteration &Copy) {
  Instruction *End = markersIn(Copy.code(), More).front();
  for (size_t Index : seq(Copy.Inputs.size())) {
    PHINode *Node = Copy.Inputs[Index].Carried;
    auto *Next =
        Node ? dyn_cast<LoadInst>(Node->getIncomingValueForBlock(End->getParent())) : nullptr;
    auto Reached =
        Next && offsetFrom(*Node, Next->getPointerOperand()) ? membersOf(*Node) : std::nullopt;
    if (!Reached)
      continue;
    IRBuilder<> Builder(Copy.code().getEntryBlock().getTerminator());
    Value *First = Builder.CreateLoad(Node->getType(), Copy.code().getArg(0));
    Copy.Inputs.push_back({Copy.Inputs[Index].Host, Copy.Inputs[Index].How, First});
    // If each node is further from the first than the one before, by a node's size, no two overlap.
    Builder.SetInsertPoint(End);
    auto DistanceOf = [&](Value *Other) {
      return Builder.CreateBinaryIntrinsic(Intrinsic::abs,
                                           Builder.CreatePtrDiff(Builder.getInt8Ty(), Other, First),
                                           Builder.getFalse());
    };
    Value *Gain = Builder.CreateSub(DistanceOf(Next), DistanceOf(Node));
    leaveIf(Builder, Builder.CreateICmpSLT(Gain, Builder.getInt64(Reached->High - Reached->Low)));
    Copy.Nodes[Node] = *Reached;
  }
}

} // namespace pcc::ordered
