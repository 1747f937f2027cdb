// One subscript of a sparse row leads into the output: at each place in the row, above the array's
// start and below it.
#include <stdio.h>

enum { ROWS = 300, WIDTH = 19 };
static double pool[3 * ROWS];
static int cells[ROWS][WIDTH];
int *columns[ROWS], length[ROWS];

__attribute__((noinline)) void multiply(const double *x, double *y, int **rows) {
    for (int i = 0; i < ROWS; i++) {
        const int *row = rows[i];
        double sum = 0;
        for (int k = 0; k < length[i]; k++)
            sum += x[row[k]] / 3;
        y[i] = sum / 7;
    }
}

int main(void) {
    for (int side = -1; side <= 1; side += 2)
        for (int place = 0; place < WIDTH; place++) {
            for (int i = 0; i < 3 * ROWS; i++)
                pool[i] = i % 11;
            for (int i = 0; i < ROWS; i++) {
                columns[i] = cells[i], length[i] = WIDTH;
                for (int k = 0; k < WIDTH; k++)
                    cells[i][k] = (i + k * k) % ROWS;
            }
            int row = 4 + place;
            cells[row][place] = side * ROWS + row - 1;
            multiply(pool + ROWS, pool + ROWS + side * ROWS, columns);
            printf("%a\n", pool[ROWS + side * ROWS + row]);
        }
    return 0;
}
