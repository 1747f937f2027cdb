/// What only `diagnoseLoops` looks for. None of it bears on a verdict.
#pragma once

#include "Legality/Memory/Accesses.h"

namespace pcc {

/// Notes each instruction that no thread may run, in a loop's own function and in all below it.
void noteHazards(Variables &Program, llvm::Function &Body);

/// Notes the arrays that the loop updates at subscripts which come from data.
void noteCollisions(LoopContext &Q, llvm::ArrayRef<Group> Groups);

/// Whether a call that the diagnosis passed over may have made the pointer, as for a new block.
bool comesFromUnseenCall(const llvm::Value *Pointer);

/// The pointer parameters that the loop names and that are not `restrict`, each with its variable.
llvm::SmallVector<std::pair<llvm::Argument *, const Variable *>>
unrestrictedParameters(Variables &Program, const llvm::Loop &L);

/// As irgraph/facts/diagnoses.py reads them.
llvm::json::Array encodeFindings(llvm::ArrayRef<Obstacle> Found);

} // namespace pcc
