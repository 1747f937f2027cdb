/// The floating-point operations whose bits depend on what the optimiser knows about them.

#pragma once

namespace pcc {

/// `fmuladd`, `strict` for one that is never folded, an inexact libm function such as `sin` (in any
/// precision, as a call or an intrinsic), `add` for a sum that may be contracted, `extremum` for
/// `fmax` and `fmin`, or `vector` for a vector library's routine. Empty for everything else:
/// IEEE 754 gives those the same bits at compile time and at run time.
llvm::StringRef operationKind(const llvm::Value *V);

/// Whether it may be fused on one target and not on another.
bool dependsOnTarget(const llvm::Instruction &I);
/// Whether only some of the module's functions have fused multiply-add, through `target`
/// attributes.
bool mixesTargets(const llvm::Module &M);

llvm::SmallVector<llvm::Value *, 3> operationInputs(llvm::Instruction &Operation);

/// How the text of an outcome starts if a multiply-add became a rounded product and a sum.
inline constexpr llvm::StringLiteral RoundedProduct = "rounded";

/// What the optimiser computed in an operation's place.
struct Outcome {
  std::string Text; ///< Equal texts mean equal bits.
  bool Deviates;    ///< The operation might have given other bits at run time.
};

/// Describes, lane by lane, how an operation of `F` became `Result`. Nothing if that was exact.
/// Values that no longer exist are null.
std::vector<Outcome> foldOutcomes(llvm::StringRef Kind, llvm::ArrayRef<llvm::Value *> Inputs,
                                  llvm::Value *Result, const llvm::Function &F);

/// Replaces a multiply-add by the rounded product and the sum that a fold would have given.
Outcome roundProduct(llvm::Instruction &MultiplyAdd);

/// What `survivorForm` must know of the whole compile.
struct Setting {
  bool HasVectorLibrary, BeforeLink, MixesTargets;
};

/// How code generation will treat an operation that the optimiser left: empty for as written,
/// `fused` and the product's place, `fused` alone if that depends on where it was inlined, `zero`
/// if a constant zero decides an extremum's ties, `vector` if a vector library computes it, or
/// `open` if link-time optimisation could yet fold it in the loop that a region stands for.
std::string survivorForm(llvm::Instruction &Operation, const Setting &In);

} // namespace pcc
