/// What the solver's two halves share: isl's objects, and the budget that its work is taken from.

#pragma once

#include "Legality/Symbolic/Symbolic.h"
#include "Obstacle.h"

#include <isl/constraint.h>
#include <isl/set.h>
#include <isl/val.h>

namespace pcc {

template <auto Free> struct Release {
  template <typename T> void operator()(T *Object) const { Free(Object); }
};
template <typename T, auto Free> using Owned = std::unique_ptr<T, Release<Free>>;

/// isl passes a failure on as null, so one test at the end of a computation is enough.
template <typename T> T *needed(T *Result) {
  if (!Result)
    throw Obstacle(Reason::AnalysisLimit);
  return Result;
}

/// Takes steps of our own from the operations that isl has left.
inline void spend(isl_ctx *Context, uint64_t Steps) {
  uint64_t Limit = isl_ctx_get_max_operations(Context);
  if (Steps >= Limit)
    throw Obstacle(Reason::AnalysisLimit);
  isl_ctx_set_max_operations(Context, Limit - Steps);
}

inline Int fromIsl(isl_val *Taken) {
  Owned<isl_val, isl_val_free> Value(needed(Taken));
  if (isl_val_n_abs_num_chunks(Value.get(), 1) >= int(sizeof(Int)))
    throw Obstacle(Reason::AnalysisLimit);
  Int Magnitude = 0;
  isl_val_get_abs_num_chunks(Value.get(), sizeof(Int), &Magnitude);
  return isl_val_is_neg(Value.get()) ? -Magnitude : Magnitude;
}

inline isl_val *toIsl(isl_ctx *Context, Int X) {
  Int Magnitude = magnitude(X);
  isl_val *Value = isl_val_int_from_chunks(Context, 1, sizeof(Int), &Magnitude);
  return X < 0 ? isl_val_neg(Value) : Value;
}

/// Whether the solver takes E as an unknown, of which it has only the static bounds.
bool isLeaf(Expr E);

/// Whether some integers within the leaves' bounds make the condition true.
bool isSatisfiable(isl_ctx *Context, Expr Condition);

} // namespace pcc
