// A range's ends are found as the language finds them.
#include <cstdio>

static int data[1000], other[1000];

namespace lib {
struct Row {
  int *cells;
};
int *begin(const Row &row) { return row.cells; }
int *end(const Row &row) { return row.cells + 1000; }
} // namespace lib

struct Edge {
  int *at;
  int *operator()() const { return at; }
};
struct Fields {
  Edge begin, end;
};
int *begin(Fields &) { return other; }
int *end(Fields &) { return other + 1000; }

namespace app {
int *begin(lib::Row &row) { return row.cells + 5; }
int *end(lib::Row &row) { return row.cells + 900; }

void better_match(lib::Row row) {
  for (int &x : row) // threaded
    x += 1;
}

template <class Range> void in_template(Range row) {
  for (int &x : row) // threaded
    x += 10;
}

void hidden_by_variables(lib::Row row, int begin, int end) {
  for (int &x : row) // threaded
    x += begin + end;
}

struct Owner {
  int *begin(lib::Row &) { return other; }
  void hidden_by_member(lib::Row row) {
    for (int &x : row) // threaded
      x += 1000;
  }
};
} // namespace app

void callable_fields(Fields fields) {
  for (int &x : fields) // threaded
    x += 10000;
}

void comma() {
  for (int &x : other, data) // serial: loop-form
    x += 100000;
}

#define end(row) (begin(row) + 1)
void macro(lib::Row row) {
  for (int &x : row) // serial: redefined-word
    x += 1000000;
}

int main() {
  app::better_match({data});
  app::in_template(lib::Row{data});
  app::hidden_by_variables({data}, 40, 60);
  app::Owner().hidden_by_member({data});
  callable_fields({{data}, {data + 1000}});
  comma();
  macro({data});
  std::printf("%d %d %d %d\n", data[0], data[500], data[999], other[500]);
}
