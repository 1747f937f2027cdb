/// Picks the waiting loops that are worth a judgement, and a second run of the code generator. It
/// walks the calls that a loop can reach, and counts the *updates*: stores of a pointer into one
/// place that all iterations share, as when a stack grows or a list gets a node. Those must stay in
/// order.
#pragma once

#include "Ordered/Definitions.h"
#include "Places.h"
#include "Reasons.h"

namespace pcc::linking {

/// Remembers what it has seen of each function, which must outlive it.
class Screener {
public:
  /// Of the `Waiting` loops that lead into another file, why each cannot gain, if that is plain.
  ///
  /// Never: bears on legality. A wrong answer costs speed, or time at the link.
  std::map<LineAndColumn, std::pair<const llvm::DILocation *, std::optional<Reason>>>
  screen(llvm::Module &Home, const std::set<LineAndColumn> &Waiting, ordered::OtherFiles &Others);

private:
  /// Bit N stands for parameter N. The highest is for memory that is always shared.
  using Roots = uint64_t;
  /// What some blocks do, without their callees.
  struct Profile {
    llvm::SmallVector<Roots> Updates;
    llvm::SmallVector<std::pair<llvm::CallBase *, llvm::SmallVector<Roots>>> Calls;
    unsigned Size = 0, Arithmetic = 0;
    bool HasLoop = false;
  };
  struct Totals {
    unsigned Size = 0, Arithmetic = 0, Updates = 0;
    bool HasLoop = false, IsCounted = false, IsForeign = false;

    bool isMachinery() const;
    std::optional<Reason> obstacle() const;
  };

  static void add(Profile &To, llvm::BasicBlock &Block, const llvm::Loop *Within);
  const Profile &profileOf(llvm::Function &F);
  Totals totalsOf(const llvm::Loop &L, ordered::Definitions &Bodies);

  std::map<const llvm::Function *, Profile> Profiles;
};

} // namespace pcc::linking
