#include "Peg.h"

using namespace llvm;

namespace pcc {

void Peg::print(raw_ostream &OS) const {
  static constexpr StringLiteral NodeKinds[] = {"cu", "loop", "function"};
  static constexpr StringLiteral EdgeKinds[] = {"contains", "calls", "raw", "war", "waw"};
  static constexpr StringLiteral Reaches[] = {"", "carried", "internal", "incoming", "outgoing"};
  static constexpr StringLiteral Roles[] = {"plain",  "counter",       "induction",     "reduction",
                                            "update", "written-first", "partly-written"};
  static constexpr StringLiteral Relations[] = {"same",    "distance",  "offset",  "rows",
                                                "overlap", "nonlinear", "indirect"};
  for (auto [Index, N] : enumerate(Nodes)) {
    OS << 'n' << Index << ": " << NodeKinds[int(N.Kind)] << ' ' << N.Name << ':';
    interleave(N.Lines, OS, ",");
    if (N.Trips >= 0)
      OS << " trips=" << N.Trips;
    OS << '\n';
  }
  for (const Edge &E : Edges) {
    OS << 'n' << E.Source << " -> n" << E.Target << ": " << EdgeKinds[int(E.Kind)];
    if (E.Extent != Reach::None)
      OS << " '" << E.Variable << "' " << Reaches[int(E.Extent)];
    if (E.Extent == Reach::Carried)
      OS << " by n" << E.Carrier << ' ' << Roles[int(E.Use)] << ' ' << Relations[int(E.Cells)];
    if (E.Cells == Relation::Distance)
      OS << ' ' << E.Distance;
    OS << '\n';
  }
}

PreservedAnalyses PegPrinterPass::run(Module &M, ModuleAnalysisManager &) {
  PegBuilder(M).ofModule().print(outs());
  return PreservedAnalyses::all();
}

} // namespace pcc
