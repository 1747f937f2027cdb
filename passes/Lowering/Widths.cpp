// Checks on the optimised code that a region's loops are vectorised as widely as the original's.
#include "Lowering/Lowering.h"

#include "llvm/Analysis/BlockFrequencyInfo.h"
#include "llvm/Support/CommandLine.h"

using namespace llvm;
using namespace pcc;

static cl::opt<std::string> LogPath("pcc-width-log", cl::value_desc("file"),
                                    cl::desc("Log the vector widths of regions' loops"));

static constexpr StringLiteral Tag = "pcc.position";

/// By the position of a loop's keyword, which a copy shares with its original.
using Widths = std::map<StringRef, unsigned>;

PreservedAnalyses TagLoopsPass::run(Module &M, ModuleAnalysisManager &) {
  if (!M.getFunction("__pcc_launch"))
    return PreservedAnalyses::all();
  LLVMContext &Context = M.getContext();
  DenseMap<MDNode *, MDNode *> Tagged;
  for (Function &F : M)
    for (BasicBlock &Block : F) {
      MDNode *Identity = Block.getTerminator()->getMetadata(LLVMContext::MD_loop);
      auto *At = Identity && Identity->getNumOperands() > 1
                     ? dyn_cast<DILocation>(Identity->getOperand(1))
                     : nullptr;
      if (!At)
        continue;
      MDNode *&New = Tagged[Identity];
      if (!New) {
        std::string Position =
            (At->getFilename() + ":" + Twine(At->getLine()) + ":" + Twine(At->getColumn())).str();
        New = makePostTransformationMetadata(
            Context, Identity, {},
            MDNode::get(Context, {MDString::get(Context, Tag), MDString::get(Context, Position)}));
      }
      Block.getTerminator()->setMetadata(LLVMContext::MD_loop, New);
    }
  return PreservedAnalyses::all();
}

/// Empty unless the loop is innermost and has a tag.
static StringRef positionOf(const Loop &L) {
  MDNode *Found = L.isInnermost() ? findOptionMDForLoop(&L, Tag) : nullptr;
  return Found ? cast<MDString>(Found->getOperand(1))->getString() : "";
}

static unsigned widthOf(const Loop &L) {
  if (!getBooleanLoopAttribute(&L, "llvm.loop.isvectorized"))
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

/// An inlined loop has the width of its widest version, and a position that of its narrowest loop.
static Widths widthsIn(const LoopInfo &Loops) {
  std::map<std::pair<StringRef, const DILocation *>, unsigned> Inlined;
  for (const Loop *L : Loops.getLoopsInPreorder())
    if (StringRef Position = positionOf(*L); !Position.empty() && L->getLoopLatch()) {
      DebugLoc BackEdge = L->getLoopLatch()->getTerminator()->getDebugLoc();
      unsigned &Width = Inlined[{Position, BackEdge ? BackEdge.getInlinedAt() : nullptr}];
      Width = std::max(Width, widthOf(*L));
    }
  Widths Result;
  for (auto [Where, Width] : Inlined) {
    unsigned &Least = Result.try_emplace(Where.first, Width).first->second;
    Least = std::min(Least, Width);
  }
  return Result;
}

/// How many times slower the region is, by estimated counts of instructions.
static double slowdown(Function &Region, const Widths &Copies, const Widths &Originals,
                       FunctionAnalysisManager &FAM) {
  // Memory and the scalar rest of a loop take about half of what its lanes promise.
  constexpr double Efficiency = 0.5;
  auto &Frequencies = FAM.getResult<BlockFrequencyAnalysis>(Region);
  double AsCopied = 0, AsOriginal = 0;
  for (BasicBlock &Block : Region) {
    const Loop *L = FAM.getResult<LoopAnalysis>(Region).getLoopFor(&Block);
    StringRef Position = L ? positionOf(*L) : "";
    double Gain = Copies.contains(Position) && Originals.contains(Position)
                      ? Efficiency * Originals.at(Position) / Copies.at(Position)
                      : 1;
    double Work = double(Frequencies.getBlockFreq(&Block).getFrequency()) * double(Block.size());
    AsCopied += Work;
    AsOriginal += Work / std::max(Gain, 1.0);
  }
  return AsCopied / AsOriginal;
}

static void tellHandicap(CallBase &Fork, uint64_t Handicap) {
  constexpr unsigned UpperHalf = 32;
  addToFlags(Fork, Handicap << UpperHalf);
}

PreservedAnalyses CompareWidthsPass::run(Module &M, ModuleAnalysisManager &MAM) {
  if (!M.getFunction("__pcc_open"))
    return PreservedAnalyses::all();
  auto &FAM = MAM.getResult<FunctionAnalysisManagerModuleProxy>(M).getManager();
  std::string Log;
  for (Function &Region : M)
    for (CallBase *Fork : forksOf(Region)) {
      Function &Owner = *Fork->getFunction();
      Widths Copies = widthsIn(FAM.getResult<LoopAnalysis>(Region));
      Widths Originals = widthsIn(FAM.getResult<LoopAnalysis>(Owner));
      bool IsNarrower = false;
      for (auto [Position, Width] : Copies)
        if (auto Original = Originals.find(Position); Original != Originals.end()) {
          IsNarrower |= Width < Original->second;
          raw_string_ostream(Log) << Position << ": " << Width << " in the copy, "
                                  << Original->second << " in the original\n";
        }
      auto Handicap =
          unsigned(IsNarrower ? std::lround(slowdown(Region, Copies, Originals, FAM)) : 1);
      if (Handicap > 1)
        tellHandicap(*Fork, Handicap);
    }
  auto Write = [&](raw_ostream &File) { return File << Log, Error::success(); };
  if (Error Failure = LogPath.empty() ? Error::success() : writeToOutput(LogPath, Write))
    M.getContext().emitError(toString(std::move(Failure)));
  return PreservedAnalyses::allInSet<CFGAnalyses>();
}
