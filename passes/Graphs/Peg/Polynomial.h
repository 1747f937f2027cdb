#pragma once

namespace pcc::peg {

/// A sum of products of numbered symbols, with coefficients that wrap.
struct Polynomial {
  using Product = std::vector<unsigned>; ///< Ascending.
  std::map<Product, int64_t> Terms;      ///< None is zero.

  Polynomial(int64_t Constant = 0) { add({}, Constant); }
  static Polynomial symbol(unsigned Number) {
    Polynomial Result;
    Result.add({Number}, 1);
    return Result;
  }

  auto operator<=>(const Polynomial &) const = default;

  void add(const Product &Factors, uint64_t Coefficient) {
    if (Coefficient && !(Terms[Factors] = int64_t(uint64_t(Terms[Factors]) + Coefficient)))
      Terms.erase(Factors);
  }

  friend Polynomial operator+(Polynomial Left, const Polynomial &Right) {
    for (const auto &[Factors, Coefficient] : Right.Terms)
      Left.add(Factors, Coefficient);
    return Left;
  }

  friend Polynomial operator-(Polynomial Left, const Polynomial &Right) {
    for (const auto &[Factors, Coefficient] : Right.Terms)
      Left.add(Factors, -uint64_t(Coefficient));
    return Left;
  }

  friend Polynomial operator*(const Polynomial &Left, const Polynomial &Right) {
    Polynomial Result;
    for (const auto &[These, First] : Left.Terms)
      for (const auto &[Those, Second] : Right.Terms) {
        Product Factors(These.size() + Those.size());
        std::ranges::merge(These, Those, Factors.begin());
        Result.add(Factors, uint64_t(First) * uint64_t(Second));
      }
    return Result;
  }

  std::optional<int64_t> constant() const {
    if (Terms.empty())
      return 0;
    auto &[Factors, Coefficient] = *Terms.rbegin();
    return Factors.empty() ? std::optional(Coefficient) : std::nullopt;
  }

  template <typename Test> bool mentions(Test Wanted) const {
    return std::ranges::any_of(Terms,
                               [&](auto &Term) { return std::ranges::any_of(Term.first, Wanted); });
  }

  /// What multiplies the symbol.
  Polynomial slope(unsigned Symbol) const {
    Polynomial Result;
    for (const auto &[Factors, Coefficient] : Terms)
      if (auto Found = std::ranges::find(Factors, Symbol); Found != Factors.end()) {
        Product Others = Factors;
        Others.erase(Others.begin() + (Found - Factors.begin()));
        Result.add(Others, Coefficient);
      }
    return Result;
  }

  /// 1 if no coefficient is negative, else -1 if none is positive, else 0.
  int sign() const {
    if (std::ranges::all_of(Terms, [](auto &Term) { return Term.second > 0; }))
      return 1;
    return -int(std::ranges::all_of(Terms, [](auto &Term) { return Term.second < 0; }));
  }

  /// Whether it is above zero whenever every symbol is.
  bool isPositive() const {
    __int128 Least = 0;
    for (const auto &[Factors, Coefficient] : Terms) {
      if (!Factors.empty() && Coefficient < 0)
        return false;
      Least += Coefficient;
    }
    return Least > 0;
  }

  std::optional<Polynomial> dividedBy(int64_t Positive) const {
    Polynomial Result = *this;
    for (auto &[Factors, Coefficient] : Result.Terms) {
      if (Coefficient % Positive)
        return std::nullopt;
      Coefficient /= Positive;
    }
    return Result;
  }
};

} // namespace pcc::peg
