/// The tests that let a copy run beside others, and on data that the serial program never sees.
#pragma once

namespace pcc::tasks {

/// An access, by the operand that holds its address.
struct Touched {
  llvm::Use *Address;
  llvm::Value *Bytes;
  int Kind; ///< As pcc_tasks.h has them.
};

/// Reads come first. Throws an obstacle for what no task may do.
llvm::SmallVector<Touched, 2> touchesOf(llvm::Instruction &I);

/// Variables that a spawned call may reach, so that their own function needs permits for them too.
using SharedVariables = llvm::SmallPtrSet<const llvm::Value *, 4>;

/// Whether it may write to anything but its own variables.
bool writesOutside(llvm::Instruction &I);
/// Whether it is the store of `*p += x`, for an integer whose values nothing else uses.
bool isAddition(llvm::Instruction &I);

/// The code generator picks either zero for `fmax(0.0, -0.0)`, so that is left to the original.
void leaveAtMixedZeros(llvm::Function &Copy);

class Guards {
public:
  /// The `Flags` of pcc_tasks.h say whether accesses to other memory than a function's own ask for
  /// permits. If the code `Speculates`, writes to its own are kept inside their variables.
  Guards(uint64_t Flags, bool Speculates) : Flags(Flags), Speculates(Speculates) {}

  /// Also adds pulses to loops that might not end. `Switching` are the functions in whose calls
  /// the thread may go on to another strand, which has other permits.
  /// Returns about how many times slower the tests make the copy, if they shift its accesses.
  unsigned add(llvm::Function &Copy, const SharedVariables &Shared,
               const llvm::SmallPtrSetImpl<llvm::Function *> &Switching);

private:
  uint64_t Flags;
  bool Speculates;
  unsigned TrackCount = 0;
};

} // namespace pcc::tasks
