// The loop reads its own earlier output through a mapping of the file.
#include <math.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>
enum { N = 3000 };
int main(void) {
    FILE *log = tmpfile();
    if (ftruncate(fileno(log), N * sizeof(double)))
        return 1;
    const double *past = mmap(0, N * sizeof(double), PROT_READ, MAP_SHARED, fileno(log), 0);
    double sum = 0;
    for (int i = 0; i < N; i++) {
        double x = i ? past[i - 1] : 1;
        for (int k = 0; k < 400; k++)
            x = x * .999 + sqrt(x + k) * .001;
        sum += x;
        double record = x;
        fwrite(&record, sizeof record, 1, log);
        fflush(log);
    }
    printf("%a\n", sum);
}
