#include "Legality/Memory/Subscripts.h"

#include "llvm/IR/GetElementPtrTypeIterator.h"

using namespace llvm;

namespace pcc {

static bool divides(ArrayRef<Expr> Divisor, ArrayRef<Expr> Factors) {
  return std::includes(Factors.begin(), Factors.end(), Divisor.begin(), Divisor.end());
}

static Expr quotient(ArrayRef<Expr> Factors, ArrayRef<Expr> Divisor) {
  SmallVector<Expr> Rest;
  std::set_difference(Factors.begin(), Factors.end(), Divisor.begin(), Divisor.end(),
                      std::back_inserter(Rest));
  return product(Rest);
}

bool mayShareBytes(Expr X, Expr XSize, Expr Y, Expr YSize) {
  Int Gap = constantTerm(X - Y), Period = contentOf(X - Y - Gap);
  if (!Period || !XSize->isConstant() || !YSize->isConstant())
    return lt(X, Y + YSize) != 0 && lt(Y, X + XSize) != 0;
  Int Ahead = (Gap % Period + Period) % Period;
  return Ahead < YSize->Value || Period - Ahead < XSize->Value;
}

Subscripts::Subscripts(const Group &G) : Dimensions{{{}, 1}} {
  for (const Access &A : G.Merged)
    for (const Term &T : terms(A.Offset)) {
      SmallVector<Expr> Stride = factors(T.Atom);
      erase_if(Stride, [](Expr Factor) { return Factor->Varies; });
      if (T.Atom->Varies &&
          none_of(Dimensions, [&](const Dimension &D) { return D.Factors == Stride; }))
        Dimensions.push_back({Stride, 0});
    }
  stable_sort(Dimensions, [](const Dimension &A, const Dimension &B) {
    return A.Factors.size() < B.Factors.size();
  });
  for (unsigned Index = 1; Index < Dimensions.size(); ++Index)
    if (!divides(Dimensions[Index - 1].Factors, Dimensions[Index].Factors))
      Dimensions.truncate(1);
  for (const Access &A : G.Merged)
    for (const Term &T : terms(A.Offset)) {
      Int &Scale = Dimensions[dimensionOf(T.Atom)].Scale;
      Scale = commonDivisor(Scale, T.Weight);
    }
}

/// The subscripts that select whole rows in A, by their strides.
static std::map<Int, Expr> rowSubscripts(Evaluator &Values, const Access &A) {
  std::map<Int, Expr> Found;
  for (auto *Step = dyn_cast_or_null<GetElementPtrInst>(A.Pointer); Step;
       Step = dyn_cast<GetElementPtrInst>(Step->getPointerOperand()))
    for (auto Index = gep_type_begin(Step); Index != gep_type_end(Step); ++Index)
      if (Index.isSequential() && Index.getIndexedType()->isArrayTy()) {
        Int Stride = Index.getSequentialElementStride(Step->getDataLayout()).getKnownMinValue();
        Expr &Total = Found.try_emplace(Stride, 0).first->second;
        Total = Total + Values.symbol(Index.getOperand()).Value;
      }
  std::erase_if(Found, [](const auto &Row) { return !Row.first || Row.second == 0; });
  return Found;
}

std::optional<Subscripts> Subscripts::byDeclaredRows(Evaluator &Values, const Group &G) {
  Subscripts Result(G);
  std::set<Int> Strides;
  for (const Access &A : G.Merged)
    for (auto [Stride, Row] : rowSubscripts(Values, A))
      Strides.insert(Stride);
  if (Strides.empty())
    return std::nullopt;
  Result.HidesStrides = Result.Dimensions.size() > 1;
  Result.Dimensions.truncate(1);
  for (Int Stride : Strides)
    Result.Dimensions.push_back({{}, Stride});

  // The offset alone cannot tell `a[i + 1][j - 1]` from `a[i][j + M - 1]`.
  SmallPtrSet<const Node *, 16> Done;
  for (const Access &A : concat<const Access>(reverse(G.Merged), G.Accesses)) {
    if (!Done.insert(A.Offset.node()).second)
      continue;
    std::map<Int, Expr> Rows = rowSubscripts(Values, A);
    Expr Rest = A.Offset;
    for (auto [Stride, Row] : Rows)
      Rest = Rest - Row * Stride;
    SmallVector<Expr> Split = Result.of(Rest);
    for (auto [Subscript, D] : drop_begin(zip(Split, Result.Dimensions)))
      if (Rows.contains(D.Scale))
        Subscript = Subscript + Rows[D.Scale];
    Result.Known[A.Offset] = Split;
  }
  return Result;
}

unsigned Subscripts::dimensionOf(Expr Atom) const {
  unsigned Index = Dimensions.size() - 1;
  while (!divides(Dimensions[Index].Factors, factors(Atom)))
    --Index;
  return Index;
}

Expr Subscripts::extent(unsigned Index) const {
  const Dimension &Next = Dimensions[Index + 1];
  return quotient(Next.Factors, Dimensions[Index].Factors) * Next.Scale;
}

SmallVector<Expr> Subscripts::of(Expr Offset) const {
  SmallVector<Expr> &Result = Known[Offset];
  if (!Result.empty())
    return Result;
  Result.assign(Dimensions.size(), 0);
  for (const Term &T : terms(Offset)) {
    Int Weight = T.Weight;
    for (unsigned Index = dimensionOf(T.Atom); Weight; --Index) {
      const Dimension &D = Dimensions[Index];
      Result[Index] = Result[Index] + quotient(factors(T.Atom), D.Factors) * (Weight / D.Scale);
      Weight %= D.Scale;
    }
  }
  // `a[i * n + n - 1]` is the end of row i, not a place before the start of row i + 1.
  for (unsigned Index = 0; Index + 1 < Dimensions.size(); ++Index)
    if (Int Scale = Dimensions[Index].Scale; !Dimensions[Index + 1].Factors.empty() &&
                                             Result[Index]->High < 0 &&
                                             Dimensions[Index + 1].Scale % Scale == 0) {
      Result[Index] = Result[Index] + binary(Op::FloorDiv, extent(Index), Scale);
      Result[Index + 1] = Result[Index + 1] - 1;
    }
  return Result;
}

Expr Subscripts::meet(const Access &A, const Access &B) const {
  SmallVector<Expr> First = of(A.Offset), Second = to_vector(map_range(of(B.Offset), prime));
  SmallVector<Expr> Tests{lt(First[0], Second[0] + prime(B.Size)),
                          lt(Second[0], First[0] + A.Size)};
  for (auto [X, Y] : drop_begin(zip(First, Second)))
    Tests.push_back(eq(X, Y));
  return allOf(Tests);
}

Expr Subscripts::stray(const Access &A, const Access &B) const {
  SmallVector<Expr> First = of(A.Offset), Second = to_vector(map_range(of(B.Offset), prime));
  SmallVector<Expr> Tests;
  for (unsigned Index = 0; Index + 1 < Dimensions.size(); ++Index) {
    Expr Gap = First[Index] - Second[Index];
    Int Scale = Dimensions[Index].Scale;
    Tests.push_back(lt(extent(Index), (Gap + (Index ? 1 : A.Size)) * Scale));
    Tests.push_back(lt(extent(Index), ((Index ? 1 : prime(B.Size)) - Gap) * Scale));
  }
  return anyOf(Tests);
}

} // namespace pcc
