#include "Lowering/Lowering.h"

#include "llvm/Support/CommandLine.h"

using namespace llvm;
using namespace pcc;

static cl::opt<std::string> LogPath("pcc-width-log", cl::value_desc("file"),
                                    cl::desc("Log the vector widths of regions' loops"));

namespace {

/// The file, line and column of a loop's keyword, which a copy shares with its original.
using Position = std::tuple<StringRef, unsigned, unsigned>;
using Widths = std::map<Position, unsigned>;

} // namespace

static bool isVectorized(const Loop &L) {
  return getBooleanLoopAttribute(&L, "llvm.loop.isvectorized");
}

static unsigned widthOf(const Loop &L) {
  if (!isVectorized(L))
    return 1;
  // Interleaved accesses are wider than the loop, so the narrowest value counts.
  std::optional<unsigned> Width;
  for (const BasicBlock *Block : L.blocks())
    for (const Instruction &I : *Block) {
      const Value *Data = isa<StoreInst>(I) ? I.getOperand(0) : &I;
      if (auto *Vector = dyn_cast<FixedVectorType>(Data->getType());
          Vector && !isa<InsertElementInst, ShuffleVectorInst, CastInst>(I))
        Width = std::min(Width.value_or(UINT_MAX), Vector->getNumElements());
    }
  return Width.value_or(1);
}

/// The vectorizer drops the position from a loop's metadata, but leaves it on the back edge.
static DebugLoc keywordOf(const Loop &L) {
  const BasicBlock *Latch = L.getLoopLatch();
  return Latch && isVectorized(L) ? Latch->getTerminator()->getDebugLoc() : L.getStartLoc();
}

/// An inlined loop has the width of its widest version, and a position that of its narrowest loop.
static Widths widthsIn(const LoopInfo &Loops) {
  std::map<std::pair<Position, const DILocation *>, unsigned> Inlined;
  for (const Loop *L : Loops.getLoopsInPreorder())
    if (DebugLoc At = L->isInnermost() ? keywordOf(*L) : DebugLoc()) {
      unsigned &Width =
          Inlined[{{At->getFilename(), At.getLine(), At.getCol()}, At.getInlinedAt()}];
      Width = std::max(Width, widthOf(*L));
    }
  Widths Result;
  for (auto [Where, Width] : Inlined) {
    unsigned &Least = Result.try_emplace(Where.first, Width).first->second;
    Least = std::min(Least, Width);
  }
  return Result;
}

PreservedAnalyses CompareWidthsPass::run(Module &M, ModuleAnalysisManager &MAM) {
  if (LogPath.empty())
    return PreservedAnalyses::all();
  auto &FAM = MAM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
  std::error_code Failure;
  raw_fd_ostream Log(LogPath, Failure);
  if (Failure) {
    M.getContext().emitError(LogPath + ": " + Failure.message());
    return PreservedAnalyses::all();
  }
  for (Function &Region : M)
    for (CallBase *Fork : forksOf(Region)) {
      Widths Originals = widthsIn(FAM.getResult<LoopAnalysis>(*Fork->getFunction()));
      for (auto [Where, Width] : widthsIn(FAM.getResult<LoopAnalysis>(Region)))
        if (auto Original = Originals.find(Where); Original != Originals.end()) {
          auto [File, Line, Column] = Where;
          Log << File << ':' << Line << ':' << Column << ": " << Width << " in the copy, "
              << Original->second << " in the original\n";
        }
    }
  return PreservedAnalyses::all();
}
