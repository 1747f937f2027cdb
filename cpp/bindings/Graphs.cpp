/// Hands PerfoGraphs to Python as NumPy arrays.

#include "Columns.h"
#include "Native.h"

#include "Graphs/PerfoGraph/PerfoGraph.h"

#include "llvm/IR/DebugInfoMetadata.h"

namespace py = pybind11;
using namespace llvm;
using namespace pcc;

static py::dict toArrays(const PerfoGraph &Graph, bool WithLabels) {
  using Node = PerfoGraph::Node;
  using Edge = PerfoGraph::Edge;
  using Digit = PerfoGraph::Digit;
  py::list Tokens, Labels;
  DenseMap<StringRef, size_t> TokenIndex;
  for (const Node &N : Graph.Nodes) {
    if (TokenIndex.try_emplace(N.Token, Tokens.size()).second)
      Tokens.append(N.Token.str());
    if (WithLabels)
      Labels.append(py::bytes(N.Label));
  }
  py::dict Arrays;
  Arrays["tokens"] = Tokens;
  Arrays["labels"] = Labels;
  Arrays["node_kind"] = column(Graph.Nodes, &Node::Kind);
  Arrays["node_token"] = column(Graph.Nodes, [&](const Node &N) { return TokenIndex.at(N.Token); });
  Arrays["node_depth"] = column(Graph.Nodes, &Node::Depth);
  Arrays["edge_kind"] = column(Graph.Edges, &Edge::Kind);
  Arrays["edge_source"] = column(Graph.Edges, &Edge::Source);
  Arrays["edge_target"] = column(Graph.Edges, &Edge::Target);
  Arrays["edge_position"] = column(Graph.Edges, &Edge::Position);
  Arrays["digit_node"] = column(Graph.Digits, &Digit::Node);
  Arrays["digit_symbol"] = column(Graph.Digits, &Digit::Symbol);
  Arrays["digit_power"] = column(Graph.Digits, &Digit::Power);
  return Arrays;
}

static py::dict moduleGraph(OwnedModule &Owned, bool WithLabels) {
  return toArrays(buildPerfoGraph(*Owned.IR), WithLabels);
}

static py::dict loopGraph(OwnedModule &Owned, const std::string &Symbol, unsigned Line,
                          unsigned Column, unsigned CalleeInstructions, bool WithLabels) {
  if (!Owned.Graphs)
    Owned.Graphs = std::make_shared<LoopGraphs>(*Owned.IR);
  Expected<PerfoGraph> Graph = Owned.Graphs->build(Symbol, Line, Column, CalleeInstructions);
  if (!Graph)
    throw py::value_error(toString(Graph.takeError()));
  return toArrays(*Graph, WithLabels);
}

static py::list loopStarts(OwnedModule &Owned) {
  py::list Starts;
  for (const Function &F : *Owned.IR)
    for (const BasicBlock &Block : F)
      if (const MDNode *Loop = Block.getTerminator()->getMetadata(LLVMContext::MD_loop))
        if (const auto *At =
                Loop->getNumOperands() > 1 ? dyn_cast<DILocation>(Loop->getOperand(1)) : nullptr)
          Starts.append(py::make_tuple(py::bytes(F.getName().str()),
                                       py::bytes(At->getFilename().str()), At->getLine(),
                                       At->getColumn()));
  return Starts;
}

void pcc::bindGraphs(ModuleClass &Module) {
  Module.def("source_name",
             [](OwnedModule &Owned) { return py::bytes(Owned.IR->getSourceFileName()); });
  Module.def("loop_starts", &loopStarts);
  Module.def("module_graph", &moduleGraph, py::kw_only(), py::arg("labels"));
  Module.def("loop_graph", &loopGraph, py::arg("function"), py::arg("line"), py::arg("column"),
             py::kw_only(), py::arg("callee_instructions"), py::arg("labels"));
}
