/// The formats of `printf`, and the calls that print into a buffer.
#pragma once

namespace pcc::ordered {

/// An argument for `%s`. Its precision is a constant, or an argument, or absent.
struct Text {
  unsigned Argument;
  std::optional<uint64_t> Precision;
  bool PrecisionPrecedes;

  llvm::Value *mostBytes(llvm::IRBuilderBase &Builder,
                         llvm::ArrayRef<llvm::Value *> Arguments) const;
  bool operator==(const Text &) const = default;
};

/// The strings that a call prints. Nothing if its format may write memory, reads errno, or is not
/// plain. The format may be chosen among constants that agree in their strings.
std::optional<llvm::SmallVector<Text>> textsOf(const llvm::CallBase &Call, unsigned FormatArgument);

/// Whether it is `sprintf` or `snprintf`, with such a format.
bool printsIntoBuffer(const llvm::CallBase &Call);

using ModelCaller =
    llvm::function_ref<llvm::Value *(llvm::StringRef, llvm::ArrayRef<llvm::Value *>)>;
/// Stands for that call. The library reads and writes only copies in the arena, so the program's
/// own buffers are memory like any other. Returns the result.
llvm::Value *copyFormatting(llvm::IRBuilderBase &Builder, const llvm::CallBase &Original,
                            llvm::SmallVector<llvm::Value *> Arguments, ModelCaller CallModel);

/// Marks a call that turns numbers into text or back, in the arena. It may set errno, and it needs
/// the process's locale.
void markFormatting(llvm::CallBase &Call);
bool formats(const llvm::Instruction &I);

} // namespace pcc::ordered
