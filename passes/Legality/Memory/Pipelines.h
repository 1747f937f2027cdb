/// A loop whose iterations depend on each other may still run as a *pipeline*. Its iterations are
/// the *rows*, and those of one loop directly inside are the *columns*. A row begins column c once
/// the row before has finished column c + lag, and it ends only after that row has.
#pragma once

#include "Legality/Memory/Accesses.h"

namespace pcc {

struct Pipeline {
  const llvm::Loop &Columns; ///< In the region.
  Obstacle Dependence;       ///< Why the rows cannot run in any order.
  Int Lag = 0;
  bool Repeats = false; ///< A row writes cells of the one before, as the steps of a solver do.
};

/// Says of a loop of the original module whether it may supply the columns.
using ColumnFilter = llvm::function_ref<bool(const llvm::Loop &)>;

/// The costliest loop directly inside, if the function's own text has it and it is `Wanted`.
const llvm::Loop *findColumns(LoopContext &Q, ColumnFilter Wanted);

/// Raises the lag until it keeps each two accesses of the group that meet in their serial order.
/// False if no small lag does.
bool orderByLag(LoopContext &Q, Pipeline &Plan, Group &G);

/// The same for groups whose bases are rows of one table of pointers, as in `a[i - 1][j]` and
/// `a[i][j]`. It sets their `Owner`s, so that the inspector shows the table's rows to be apart.
bool orderTablesByLag(LoopContext &Q, Pipeline &Plan, llvm::MutableArrayRef<Group> Groups);

/// Whether a *tile*, which is some columns of several rows, may run before the next columns of
/// those rows. It supposes that a row is nothing but its loop over the columns. Results that
/// show the order of cells, such as errno, must be gathered for each row of a tile.
bool mayRunInTiles(LoopContext &Q, const Pipeline &Plan, llvm::ArrayRef<Group> Groups);

/// Whether there can be enough columns for a row to follow another at this lag.
bool leavesRoom(LoopContext &Q, const Pipeline &Plan);

} // namespace pcc
