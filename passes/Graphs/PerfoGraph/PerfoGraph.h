#pragma once

namespace pcc {

/// The graph of Tehrani Jamsaz et al. (NeurIPS 2023). irgraph/graphs/perfograph.py has the schema.
struct PerfoGraph {
  enum class NodeKind { Instruction, Variable, Constant, Dimension };
  enum class EdgeKind { Control, Data, Call };

  struct Node {
    NodeKind Kind;
    llvm::StringRef Token; ///< Static text: an opcode, a type or a class of callee.
    unsigned Depth;
    std::string Label; ///< For people; the only field that names or debug information affect.
  };
  struct Edge {
    EdgeKind Kind;
    unsigned Source, Target, Position;
  };
  struct Digit {
    static constexpr unsigned Minus = 10;
    unsigned Node, Symbol;
    int Power; ///< Of ten.
  };

  std::vector<Node> Nodes;
  std::vector<Edge> Edges;
  std::vector<Digit> Digits;

  void print(llvm::raw_ostream &OS) const;
};

/// Blocks of one function that belong in a graph. A block's depth is its loop depth plus `Shift`.
struct GraphPart {
  std::vector<const llvm::BasicBlock *> Blocks;
  const llvm::LoopInfo *Loops;
  int Shift;
};

/// Values defined outside the parts become variables that no instruction produces.
PerfoGraph buildPerfoGraph(llvm::ArrayRef<GraphPart> Parts);

/// Builds the graph of every function that a module defines.
///
/// Requires: nothing.
/// Promises: the same graph, labels aside, whatever the names and debug information.
/// Never:    edits IR.
PerfoGraph buildPerfoGraph(llvm::Module &M);

/// `opt -passes='print<perfograph>'`
struct PerfoGraphPrinterPass : llvm::PassInfoMixin<PerfoGraphPrinterPass> {
  llvm::PreservedAnalyses run(llvm::Module &M, llvm::ModuleAnalysisManager &);
  static bool isRequired() { return true; }
};

/// Graphs of single loops, cut from one private copy of a module.
///
/// Requires: debug information, by which loops are found.
/// Promises: local scalars are in registers; each function is cleaned once, when first needed.
/// Never:    edits the original, or lets one request affect another's graph.
class LoopGraphs {
public:
  explicit LoopGraphs(const llvm::Module &Original);

  /// Of the first loop that starts there. Callees come nearest first, while they fit the budget.
  llvm::Expected<PerfoGraph> build(llvm::StringRef Symbol, unsigned Line, unsigned Column,
                                   unsigned CalleeInstructions);

private:
  const llvm::LoopInfo &clean(llvm::Function &F);

  std::unique_ptr<llvm::Module> Copy;
  llvm::DenseMap<const llvm::Function *, std::unique_ptr<llvm::LoopInfo>> Cleaned;
};

} // namespace pcc
