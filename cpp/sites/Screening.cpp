// Tells, without loading the planner, that a file has no loop for it.
#include "Beside.h"
#include "Legality/Legality.h"

#include "llvm/IR/DebugInfoMetadata.h"
#include "llvm/IR/Module.h"

#include <set>

using namespace llvm;

namespace pcc {

// Well under MIN_WORK_CYCLES in irgraph/plan/plans.py, which decides.
static constexpr uint64_t TinyCycles = 40000;

using Place = std::pair<int64_t, int64_t>;

static Place placeOf(const json::Object &Record) {
  const json::Array &Position = *Record.getArray("position");
  return {Position[1].getAsInteger().value_or(0), Position[2].getAsInteger().value_or(0)};
}

static std::set<Place> rewritableLoops(const json::Object &Listing) {
  std::set<Place> Places;
  for (const json::Value &Record : *Listing.getArray("loops"))
    if (!Record.getAsObject()->get("obstacle"))
      Places.insert(placeOf(*Record.getAsObject()));
  return Places;
}

/// A nest may get threads in a new order, though none of its loops is legal as written.
static bool hasNest(const json::Object &Listing) {
  const json::Array *Nests = Listing.getArray("nests");
  return (Nests && !Nests->empty()) ||
         any_of(*Listing.getArray("loops"),
                [](const json::Value &Record) { return Record.getAsObject()->get("nest"); });
}

static bool holdsOneOf(const Function &F, const std::set<Place> &Loops) {
  for (const BasicBlock &Block : F)
    if (const MDNode *Identity = Block.getTerminator()->getMetadata(LLVMContext::MD_loop))
      for (const MDOperand &Operand : Identity->operands())
        if (const auto *At = dyn_cast_or_null<DILocation>(Operand.get());
            At && Loops.contains({At->getLine(), At->getColumn()}))
          return true;
  return false;
}

static bool isTiny(const json::Object &Threading) {
  const json::Array &Work = *Threading.getArray("work");
  uint64_t Cycles = 0;
  return Work[0] == "constant" && !Work[1].getAsString().value_or("").getAsInteger(10, Cycles) &&
         Cycles < TinyCycles;
}

bool hasRewritableLoop(const json::Object &Listing) {
  return hasNest(Listing) || !rewritableLoops(Listing).empty();
}

bool mayHaveCandidate(const json::Object &Listing, Module &M, bool ReordersFloats) {
  if (hasNest(Listing))
    return true;
  std::set<Place> Loops = rewritableLoops(Listing);
  SmallVector<Function *> Holders;
  for (Function &F : M)
    if (holdsOneOf(F, Loops))
      Holders.push_back(&F);
  return any_of(judgeLoops(M, Holders, ReordersFloats), [&](const json::Value &Record) {
    const json::Object &Verdict = *Record.getAsObject();
    const json::Object *Threading = Verdict.getObject("threading");
    return Threading && Loops.contains(placeOf(Verdict)) && !isTiny(*Threading);
  });
}

} // namespace pcc
