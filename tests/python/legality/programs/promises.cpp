// Loops under `#pragma pcc independent`. A comment gives what must become of each.
#include <algorithm>
#include <atomic>
#include <cstdio>
#include <functional>
#include <map>
#include <memory>
#include <stdexcept>
#include <string>
#include <unordered_map>
#include <vector>

#define PROMISE _Pragma("pcc independent")

constexpr int n = 600;
long other(int i);
std::vector<long> out(n);
int attempts;

struct Shape {
  virtual ~Shape() = default;
  virtual long area(int scale) const { return other(scale); }
};

static void fail() { throw std::runtime_error("negative"); }

static long checked(int i) {
  if (i < 0)
    fail();
  switch (i % 2) {
  case 0:
    return 3;
  case 1:
    return other(i);
  default:
    throw std::logic_error("odd " + std::to_string(i));
  }
}

template <bool Counts> static bool attempt(int i) {
  if constexpr (Counts)
    attempts++;
  try {
    out[i] = checked(i % 7 - 1);
    return true;
  } catch (const std::exception &) {
    return false;
  }
}

static long remembered(int i) {
  static long first = other(i);
  return first;
}

static void show() {
  unsigned long hash = 0;
  for (long each : out)
    hash = hash * 31 + each;
  std::printf("%lx\n", hash);
}

void covered(const std::function<long(int)> &call, std::shared_ptr<Shape> shape) {
  PROMISE for (int i = 0; i < n; i++) { // threads
    std::vector<long> own;
    for (int k = 0; k < 9; k++)
      own.push_back(other(i + k));
    out.at(i) = *std::max_element(own.begin(), own.end());
  }
  show();
  std::vector<std::string> names(n);
  PROMISE for (int i = 0; i < n; i++) // threads
    names[i] = "number " + std::to_string(other(i) * 0.5);
  PROMISE for (int i = 0; i < n; i++) // threads
    out[i] = std::stod(names[i].substr(7));
  show();
  PROMISE for (int i = 0; i < n; i++) { // threads
    std::map<long, int> tree;
    std::unordered_map<long, int> table;
    for (int k = 0; k < 9; k++)
      tree[other(i * k) % 5] += ++table[k * i % 4];
    out[i] = tree.begin()->second;
  }
  show();
  PROMISE for (long &each : out) { // threads
    std::shared_ptr<Shape> kept = shape;
    each = kept->area(each) + call(each) + checked(each & 7);
  }
  int failures = 0;
  PROMISE for (int i = 0; i < n; i++) // threads
    if (!attempt<false>(i))
      failures++;
  out[0] = failures;
  show();
}

void overruled() {
  std::vector<long> all;
  PROMISE for (int i = 0; i < n; i++) // carried-scalar
    all.push_back(other(i));
  std::string text;
  PROMISE for (int i = 0; i < n; i++) // carried-dependence
    text += std::to_string(other(i));
  std::atomic<int> next = 0;
  PROMISE for (int i = 0; i < n; i++) // volatile-access
    out[next++] = other(i);
  PROMISE for (int i = 0; i < n; i++) // callee-state
    out[i] += remembered(i);
  PROMISE for (int i = 0; i < n; i++) // callee-state
    attempt<true>(i);
  PROMISE for (int i = 0; i < n; i++) { // may-throw
    if (other(i) < 0)
      throw i;
  }
  std::printf("%ld %s %d\n", all[99], text.c_str(), attempts);
  show();
}

int main() {
  covered(other, std::make_shared<Shape>());
  overruled();
}
