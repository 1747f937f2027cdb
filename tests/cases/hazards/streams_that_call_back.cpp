// Each stream runs the program's code, throws, or writes memory that the loop reads.
#include <cmath>
#include <cstdio>
#include <fstream>
#include <iostream>
#include <sstream>

static char seen[1 << 16];
static int calls;

struct Counting : std::streambuf {
    int overflow(int byte) override { return ++calls, byte; }
    int sync() override { return ++calls, 0; }
};

struct Digits : std::num_put<char> {
    iter_type do_put(iter_type to, std::ios_base &, char, double) const override { return ++calls, to; }
};

static double orbit(double x) {
    for (int step = 0; step < 300; step++)
        x = std::sqrt(x + step) + 1e-3 * x;
    return x;
}

static double total;

[[gnu::noinline]] static void fill(std::ostream &out, const std::ios_base &watched) {
    for (int row = 0; row < 120; row++) {
        double value = orbit(row + calls + seen[row] + watched.precision());
        total += value;
        out.precision(row % 9);
        out << value << std::endl;
    }
}

static void run(std::ostream &out, const std::ios_base &watched = std::cin) {
    try {
        fill(out, watched);
    } catch (const std::exception &) {
        std::puts("thrown");
    }
    std::printf("%a %d %d\n", total, calls, int(out.rdstate()));
}

int main() {
    Counting counting;
    std::ostream own(&counting), none(nullptr);
    run(own);
    run(none);

    std::ostringstream tied, localised, in_place, watched;
    tied.tie(&own);
    run(tied);
    localised.imbue(std::locale(std::locale::classic(), new Digits));
    run(localised);
    run(watched, watched);
    in_place.rdbuf()->pubsetbuf(seen, sizeof seen);
    run(in_place);

    std::ofstream throwing("/dev/full"), buffered;
    throwing.exceptions(std::ios::badbit);
    run(throwing);
    buffered.rdbuf()->pubsetbuf(seen, sizeof seen);
    buffered.open("/dev/null");
    run(buffered);
}
