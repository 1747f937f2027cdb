// The text starts wherever an inner loop has stopped, in a buffer that the next iteration fills
// again.
#include <math.h>
#include <stdio.h>
static char digits[32];
int main(void) {
    for (int i = 0; i < 2000; i++) {
        double x = i;
        for (int k = 0; k < 200; k++)
            x = sqrt(x + k) * 1.7 + i;
        unsigned long v = x * 1000;
        char *p = digits + 31;
        do
            *--p = '0' + v % 10;
        while (v /= 10);
        puts(p);
    }
}
