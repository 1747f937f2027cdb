/// The library calls that the output stage may hold.
#pragma once

namespace pcc::ordered {

/// Whether all that the call does is to write to a stream, and read what its arguments point to.
bool mayBeDeferred(const llvm::CallBase &Call);

/// Makes the copy of such a call fit to run after later iterations have: the bytes that it reads
/// are kept where it stands, and the iteration leaves unless the stream is admitted. Returns what
/// stands for its result.
llvm::Value *prepareOutput(llvm::CallInst &Call, const llvm::CallBase &Original);

/// Whether an instruction of an iteration's copy must run in the output stage.
bool isOutput(const llvm::Instruction &I);
void markOutput(llvm::CallInst &Call);

/// Has an argument point to a copy of its bytes.
void keep(llvm::CallInst &Call, unsigned Argument, llvm::Value *MostBytes, bool IsString);

/// Calls `AdmitFile` or `AdmitStream`, and leaves if that refuses.
llvm::CallInst *admit(llvm::IRBuilderBase &Builder, llvm::StringRef Helper,
                      llvm::ArrayRef<llvm::Value *> Operands);
bool isAdmission(const llvm::Instruction &I);

} // namespace pcc::ordered
