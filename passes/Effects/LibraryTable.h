/// The rows of Library.def, which explains each column, and the tests of whether a call is to the
/// library's function and not to another of the same name.

#pragma once

#include "llvm/ADT/StringSet.h"

namespace pcc {
namespace library {

enum Origin { Libc, Libm, Extra };
enum Safety { Unsafe, Profiled, Proved };
enum ErrnoUse { Any, Keeps, Domain, Range };
enum GraphClass { Plain, Fma, Sqrt, Cheap, Costly, Copy, Fill, Heap, AlignedHeap, Stream, State };
enum Flag {
  Inexact = 1 << 0,
  Quiet = 1 << 1,
  InNests = 1 << 2,
  OnDevice = 1 << 3,
  Hooked = 1 << 4,
  Exits = 1 << 5,
  Asserts = 1 << 6,
  Abrupt = 1 << 7,
  Throws = 1 << 8,
  Forks = 1 << 9,
  ReadsErrno = 1 << 10,
  FloatState = 1 << 11,
  ReadsFlags = 1 << 12,
  Reentrant = 1 << 13,
  Divides = 1 << 14
};

struct Row {
  llvm::StringRef Name; ///< As the table has it: `sin` for `sinf` too.
  Origin From;
  llvm::StringRef Prototype, Roles;
  Safety Threads;
  ErrnoUse Errno;
  unsigned Cost;
  GraphClass Class;
  unsigned Flags;
  llvm::Type::TypeID Real = llvm::Type::DoubleTyID; ///< What `r` stands for in the prototype.

  bool has(Flag Wanted) const { return Flags & Wanted; }
};

/// By name alone. A symbol that the table lacks gets a row that is nameless, Unsafe and Plain.
const Row &rowOf(llvm::StringRef Symbol);
/// Of a callee that the module only declares. `llvm.sin.f64` has the row of `sin`.
const Row &rowOf(const llvm::CallBase &Call);

/// Whether it passes pointers and integers where its row has them. Old C needs no prototype.
bool hasArgumentsOfRow(const llvm::CallBase &Call);
/// The type that a letter of a prototype stands for, or that a capital points to.
llvm::Type *typeOf(char Letter, const Row &Within, llvm::LLVMContext &Context);

} // namespace library

/// Whether it calls a Proved function, by the library's name and prototype.
/// Under `-fno-builtin` a name says nothing, to clang or to us.
bool isProvedCall(const llvm::CallBase &Call);
/// Whether it calls `div` or its like. Those are not Proved, since they may trap.
bool isDivision(const llvm::CallBase &Call);
/// Whether it is a Proved call to libm.
bool isMathCall(const llvm::CallBase &Call);
/// Whether it calls a Profiled function, such as the allocator.
bool isReentrantCall(const llvm::CallBase &Call);

/// Any program may define the names that C17 does not reserve, such as `sincos` and `y0`. This
/// makes `isProvedCall` refuse them, except for those that only <math.h> has declared.
void keepMathExtensions(llvm::Module &M, const llvm::StringSet<> &FromHeader);
void keepMathExtensions(llvm::Module &M, const llvm::json::Array *FromHeader);

} // namespace pcc
