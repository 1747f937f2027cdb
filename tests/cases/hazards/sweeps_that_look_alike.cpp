// Some of these sweeps can run as pipelines. The others differ from them in one subscript or pointer.
#include <algorithm>
#include <cmath>
#include <cstdio>
#include <vector>

enum { ROWS = 90, COLUMNS = 400 };
static double grid[ROWS][COLUMNS];

static double blend(double x, double y) {
    for (int round = 0; round < 2; round++)
        x = std::sin(x + y) + 0.25 * x;
    return x;
}

static void show() {
    double digest = 0;
    for (auto &row : grid)
        for (double cell : row)
            digest = digest * 0.99999 + cell;
    std::printf("%a\n", digest);
}

[[gnu::noinline]] static void ahead_by_three(double *g, int rows, int columns, int stride) {
    for (int i = 1; i < rows; i++) // expect: parallel
        for (int j = 1; j < columns - 3; j++)
            g[i * stride + j] = blend(g[(i - 1) * stride + j] + g[(i - 1) * stride + j + 3],
                                      g[i * stride + j - 1] + j);
}

[[gnu::noinline]] static void through_a_table(double **g, int rows, int columns) {
    for (int i = 1; i < rows; i++) // expect: parallel
        for (int j = 1; j < columns; j++)
            g[i][j] = blend(g[i - 1][j], g[i][j - 1]);
}

static void mirrored() {
    for (int i = 1; i < ROWS; i++) // expect: serial
        for (int j = 1; j < COLUMNS; j++)
            grid[i][j] = blend(grid[i - 1][COLUMNS - j], grid[i][j - 1]);
}

static void wrapped_around() {
    for (int i = 1; i < ROWS; i++) { // expect: serial
        grid[i][0] = grid[i - 1][COLUMNS - 1];
        for (int j = 1; j < COLUMNS; j++)
            grid[i][j] = blend(grid[i - 1][j], grid[i][j - 1]);
    }
}

[[gnu::noinline]] static void align(const std::vector<int> &a, const std::vector<int> &b) {
    std::vector<std::vector<double>> score(a.size() + 1, std::vector<double>(b.size() + 1));
    double best = 0;
    size_t best_row = 0;
    for (size_t i = 1; i <= a.size(); i++) // expect: parallel
        for (size_t j = 1; j <= b.size(); j++) {
            double match = score[i - 1][j - 1] + std::rint(2 * blend(a[i - 1], b[j - 1]));
            score[i][j] = std::max({0.0, match, score[i - 1][j] - 2, score[i][j - 1] - 2});
            if (score[i][j] > best) {
                best = score[i][j];
                best_row = i;
            }
        }
    std::printf("%a %zu %a\n", best, best_row, score.back().back());
}

int main(int count, char **) {
    ahead_by_three(grid[0], ROWS, COLUMNS, COLUMNS + 1 - count);
    ahead_by_three(grid[0], ROWS, COLUMNS, COLUMNS / 2 + count); // its rows overlap
    show();
    double *table[ROWS];
    for (int i = 0; i < ROWS; i++)
        table[i] = grid[i * 7 % ROWS];
    through_a_table(table, ROWS, COLUMNS);
    table[ROWS / 2] = table[ROWS / 2 - 1] + 9;
    through_a_table(table, ROWS, COLUMNS - 9);
    show();
    mirrored();
    wrapped_around();
    show();
    std::vector<int> a(150), b(500);
    for (size_t k = 0; k < b.size(); k++)
        a[k % a.size()] = b[k] = k * k % 7;
    align(a, b);
}
