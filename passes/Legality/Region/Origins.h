#pragma once

#include "Legality/Region/Variables.h"

namespace pcc {

/// Where pointers come from, whatever the order in which the program assigns them.
///
/// An origin is a variable's storage, an allocating call or a parameter. It saves a guard where two
/// pointers have none in common.
class Origins {
public:
  /// Empty if the pointer may come from anywhere.
  using Sources = llvm::SmallSetVector<const llvm::Value *, 4>;

  explicit Origins(Variables &Program) : Program(Program) {}

  Sources ofStorage(const Variable &V) const;
  const Sources &ofPointerIn(const Variable &V);
  static bool apart(const Sources &A, const Sources &B);

private:
  struct Search;
  bool trace(const llvm::Value *Pointer, bool ViaGlobal, Search &State);
  bool traceContents(const Variable &V, bool ViaGlobal, Search &State);
  bool traceCallers(const llvm::Argument &Parameter, bool ViaGlobal, Search &State);

  Variables &Program;
  std::map<const Variable *, Sources> Known;
};

} // namespace pcc
