// What a recursion leaves besides its result: errno, flags, a board, a count, and a half-done array
// when it throws. The same sort also gets arrays that overlap.
#include <cerrno>
#include <cfenv>
#include <cmath>
#include <cstdio>
#include <stdexcept>
#include <vector>

static double roots(int low, int high) { // expect: parallel
    if (high - low == 1)
        return low == 70 ? std::exp(low * 20.0) < 0 : low == 9000 ? std::log(-low) < 0 : std::cbrt(low);
    return roots(low, (low + high) / 2) * 0.7 + roots((low + high) / 2, high);
}

static long visits;

static long place(signed char *board, int row, int size) { // expect: parallel
    visits++;
    long count = row == size;
    for (int column = 0; row < size && column < size; column++) {
        bool fits = true;
        for (int above = 0; above < row && fits; above++)
            fits = board[above] != column && std::abs(board[above] - column) != row - above;
        if (fits) {
            board[row] = column;
            count += place(board, row + 1, size);
        }
    }
    return count;
}

static void mix(unsigned *cells, unsigned *spare, int count) { // expect: parallel
    if (count < 2) {
        if (*cells == 12345)
            throw std::domain_error("bad cell");
        return;
    }
    mix(cells, spare, count / 2);
    mix(cells + count / 2, spare + count / 2, count - count / 2);
    std::vector<unsigned> old(cells, cells + count);
    for (int at = 0; at < count; at++)
        cells[at] = spare[at] = old[count - 1 - at] * 2 + spare[at] / 2 * 2;
}

int main(int count, char **) {
    errno = 0;
    double sum = roots(0, 20000 * count);
    std::printf("%a %d %x\n", sum, errno, std::fetestexcept(FE_ALL_EXCEPT));

    signed char board[16] = {};
    long solutions = place(board, 0, 7 + count);
    std::printf("%ld %ld %d %d\n", solutions, visits, board[3], board[7]);

    enum { N = 30000 };
    for (int trial = 0; trial < 3; trial++) {
        std::vector<unsigned> cells(2 * N);
        for (int at = 0; at < 2 * N; at++)
            cells[at] = 2 * at;
        cells[N * 2 / 3] = trial == 1 ? 12345 : 0;
        try {
            mix(cells.data(), cells.data() + (trial == 2 ? N / 2 + 1 : N), N);
        } catch (const std::domain_error &error) {
            std::puts(error.what());
        }
        unsigned long digest = 0;
        for (unsigned cell : cells)
            digest = digest * 1099511628211ul + cell;
        std::printf("%lx\n", digest);
    }
}
