#pragma once

#include "Effects/Callees.h"
#include "Legality/TripBounds.h"

namespace pcc {

/// A source variable, local or global.
struct Variable {
  std::string Name; ///< Empty if the source cannot name it; a global's is its symbol.
  /// In the original module: an alloca, an argument, a global or a field of a lambda's closure.
  llvm::Value *Storage = nullptr;
  /// The global that takes its place in the working module.
  llvm::GlobalVariable *StandIn = nullptr;
  const llvm::DILocalVariable *Debug = nullptr;
  const llvm::Instruction *DeclaredAt = nullptr;
  std::optional<uint64_t> Size;
  uint64_t ReferentSize = 0; ///< Of a reference or `this`.
  uint64_t PointeeSize = 0;  ///< Of any other pointer, which unlike those may be null.
  bool IsGlobal = false, IsReference = false, IsUnsigned = false;
  bool MayBeVector = true; ///< It, or what it refers to, is not known to be other than std::vector.
  bool Escapes = true;     ///< Some pointer in memory, or some other file, may refer to it.
  bool InInitialiser = false; ///< Some global starts out holding its address.
  /// The one store that it ever sees, if it is only otherwise loaded.
  const llvm::StoreInst *OnlyStore = nullptr;

  bool isThis() const { return !IsGlobal && Name == "this"; }
};

/// What a diagnosis has found in one loop.
struct Findings {
  std::vector<Obstacle> Obstacles;
  /// The iterations are likely to share something that they change, though that was not shown.
  bool MayCollide = false;
};

/// The module as the user's compiler made it, a working copy, and the variables of both.
///
/// Never: edits the original.
class Variables {
public:
  explicit Variables(llvm::Module &Original, Trust In = Trust::Proof, bool Diagnoses = false);

  bool diagnoses() const { return Diagnoses; }
  Findings &findings() { return Found; }
  /// Throws the obstacle. A diagnosis notes it instead, and goes on as if it were not there.
  void refuse(const Obstacle &Why);

  llvm::Module &working() { return *Working; }
  Callees &callees() { return Calls; }
  TripBounds &bounds() { return Bounds; }
  /// Whether verdicts may rest on premises that someone else will check.
  bool isOptimistic() const { return Calls.isOptimistic(); }
  Trust trust() const { return Calls.trust(); }
  llvm::Value *inWorking(const llvm::GlobalValue &Original) { return ToWorking.lookup(&Original); }
  llvm::DominatorTree &dominators(llvm::Function &Original);

  /// The variable that a value of the original module is the address of, if any.
  const Variable *storedAt(llvm::Value *Original);
  const Variable &standingFor(llvm::GlobalVariable &StandIn);
  /// For a value that a loop takes from its function, but that no variable holds.
  const Variable &nameless(llvm::Type *Holds);

  /// Whether the value that V has at `Exit` may be read, other than in the `Ignored` blocks.
  bool isReadAfter(const Variable &V, const llvm::BasicBlock *Exit,
                   llvm::function_ref<bool(const llvm::BasicBlock *)> Ignored) const;
  /// The local that lookup finds under this name in a scope of F; null if there is none.
  const llvm::DILocalVariable *lookUp(llvm::Function &F, llvm::StringRef Name,
                                      const llvm::DIScope *From);

private:
  enum class Fate { Contained, Returned, Escapes };
  Fate fateOf(const llvm::Value *Pointer);
  Fate fateInCall(const llvm::CallBase &Call, const llvm::Use &Argument);

  void declareLocals(llvm::Function &F);
  const Variable *capturedAt(llvm::GetElementPtrInst &Field);
  Variable &addLocal(llvm::Value *Storage, const llvm::DIType *Type);

  llvm::Module &Original;
  bool Diagnoses;
  Findings Found;
  llvm::ValueToValueMapTy ToWorking;
  std::unique_ptr<llvm::Module> Working;
  Callees Calls;
  TripBounds Bounds{Original};

  std::deque<Variable> All;
  llvm::DenseMap<const llvm::Value *, Variable *> ByStorage, ByStandIn;
  llvm::DenseMap<const llvm::Argument *, Fate> ArgumentFates;
  llvm::DenseMap<std::pair<const llvm::DIScope *, llvm::StringRef>, const llvm::DILocalVariable *>
      ByScope;
  llvm::DenseMap<std::pair<const Variable *, uint64_t>, const Variable *> Captures;
  llvm::SmallPtrSet<const llvm::Function *, 8> Declared, CallingSetjmp;
  std::map<const llvm::Function *, llvm::DominatorTree> Dominators;
};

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
