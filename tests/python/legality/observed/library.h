#ifndef SIZE
#define SIZE 64
#endif
#define WIDTH (SIZE / 2)

extern double shared_work[8];
extern long running_total;

double churn(double x);
void fill(double *row, int n, double x);
void advance(double *state);
void stop_at_40(int *bound, int i);
double checked_root(double x);
double ticket(void);
double with_own_work(double x);
void fill_shared(double x);
double total_so_far(void);
void remember(double *row);
void fill_remembered(double x);
double grumble(double x);
double tally(double x);
double errno_after(double x);
double thread_mark(double x);
