// Tells, without loading the planner, that a file has no loop for it.
#include "Screening.h"
#include "ForkedAnalysis.h"

#include <dlfcn.h>

using namespace llvm;

namespace pcc {

/// Bookkeeping gets threads only beside another loop: see irgraph/compiler/choosing.py.
static std::set<LineAndColumn> rewritableLoops(const json::Object &Listing) {
  std::set<LineAndColumn> Places;
  for (const json::Value &Record : *Listing.getArray("loops"))
    if (!Record.getAsObject()->get("obstacle") && !Record.getAsObject()->get("bookkeeping"))
      Places.insert(lineAndColumn(*Record.getAsObject()));
  return Places;
}

/// A nest may get threads in a new order, though none of its loops is legal as written.
static bool hasNest(const json::Object &Listing) {
  const json::Object *Outer = nullptr;
  for (const json::Value &Record : *Listing.getArray("loops")) {
    const json::Object *Next = Record.getAsObject(); // A function's loops are listed in order.
    if (Outer && Outer->get("nest") && Next->getInteger("begin") < Outer->getInteger("last"))
      return true;
    Outer = Next;
  }
  return false;
}

bool hasRewritableLoop(const json::Object &Listing) {
  return !rewritableLoops(Listing).empty() || hasNest(Listing);
}

bool mayHaveCandidate(const json::Object &Listing, Module &M, const ForkOptions &Options) {
  auto IsPromised = [](const json::Value &Record) { return Record.getAsObject()->get("promised"); };
  if (hasNest(Listing) || any_of(*Listing.getArray("loops"), IsPromised))
    return true;
  void *Passes = dlopen(Options.Screener.c_str(), RTLD_LAZY);
  auto *Ask = reinterpret_cast<decltype(&pccHasCandidate)>(Passes ? dlsym(Passes, "pccHasCandidate")
                                                                  : nullptr);
  return !Ask || Ask(M, rewritableLoops(Listing), Options.ReordersFloats);
}

} // namespace pcc
