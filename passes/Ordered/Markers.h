/// Calls that stand for what a stage will do, so that the control flow stays plain while it is
/// analysed. None is left in a finished stage.
#pragma once

#include "IRUtils.h"
#include "runtime/threads/pcc_ordered.h"

namespace pcc::ordered {

/// `(condition, cause)`: the stage stops here if the condition holds.
constexpr llvm::StringLiteral LeaveIf = "pcc.leave_if";
/// `(carried values...)`: whether the block has another iteration.
constexpr llvm::StringLiteral More = "pcc.more";
/// `(pointer, most bytes, ends at a zero)`: a copy of those bytes that lasts until the output.
constexpr llvm::StringLiteral Keep = "pcc.keep";
/// `(pointer, bytes)`: a subroutine may read these.
constexpr llvm::StringLiteral Reads = "pcc.reads";
/// `(pointer, bytes)`: the stages hold this variable by value, so no access may reach it.
constexpr llvm::StringLiteral Holds = "pcc.holds";
/// `(pointer, bytes, track)`: the track's hull must hold this access.
constexpr llvm::StringLiteral Touched = "pcc.touched";

/// `(offset, bytes)`: the address of a variable in its function's part of the arena.
constexpr llvm::StringLiteral Spilled = "pcc.spilled";
/// `(result, length)`: of a comparison C fixes only the sign, so no more of it may be used. That
/// holds for `memcmp` once the length is a constant, which has the code generator expand it.
constexpr llvm::StringLiteral Sign = "pcc.sign";
/// `(pointer)`: no other thread may be able to reach it.
constexpr llvm::StringLiteral Private = "pcc.private";
/// `(pointer, bytes, class)`: the stage stops unless this memory is the iteration's own.
constexpr llvm::StringLiteral Owns = "pcc.owns";
/// `(pointer)`: the stage stops if it leads to a variable in the arena.
constexpr llvm::StringLiteral Shows = "pcc.shows";
/// `(pointer, bytes, class, may be in the arena)`: no track covers this read.
constexpr llvm::StringLiteral Strays = "pcc.strays";

/// These are real functions, which stay in the stages. pcc_streams.h describes them.
constexpr llvm::StringLiteral AdmitFile = "__pcc_admit_file", AdmitStream = "__pcc_admit_stream",
                              GetField = "__pcc_get_field", SetField = "__pcc_set_field",
                              Insert = "__pcc_insert", InsertByte = "__pcc_insert_byte";

/// Likewise for pcc_ordered.h. Their first argument is null until a stage fills in its block.
constexpr llvm::StringLiteral Obtain = "__pcc_obtain", Release = "__pcc_give_back",
                              SizeOf = "__pcc_size_of", Compare = "__pcc_compare",
                              EndTrip = "__pcc_end_trip";
bool usesHeap(const llvm::Instruction &I);

llvm::CallInst *mark(llvm::IRBuilderBase &Builder, llvm::StringRef Marker, llvm::Type *Result,
                     llvm::ArrayRef<llvm::Value *> Operands);
void leaveIf(llvm::IRBuilderBase &Builder, llvm::Value *Condition, int Cause = __pcc_cold);
llvm::SmallVector<llvm::CallInst *> markersIn(llvm::Function &F, llvm::StringRef Marker);
/// Erases the declarations that nothing calls any more.
void forgetMarkers(llvm::Module &M);

} // namespace pcc::ordered
