// What generated programs call. The data depend on the program's one argument.
#ifndef IRGRAPH_SUPPORT_H
#define IRGRAPH_SUPPORT_H

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct node {
  double value;
  int key;
  struct node *next;
  struct node *child[4];
};

void start(const char *input);

// Reals are in [0, 1) and integers in [0, 10). Each returns `cells`.
void *fill_double(void *cells, long count);
void *fill_float(void *cells, long count);
void *fill_int(void *cells, long count);
void *fill_long(void *cells, long count);
void *rows(void *cells, long count, long row_bytes);
void use(const void *cells, long bytes);
void keep(double value);

// `count` indices below `count`.
int *distinct(int count);
int *colliding(int count);
int *seldom_colliding(int count);
// `count` + 1 ascending offsets, at most 4 apart.
int *offsets(int count);
char *text(int length);

struct node *list(int length);
struct node *tree(int depth);
struct node **lists(int count, int share_tails);

// Callees in another file.
double blend(double x, double y);
double next_random(double *state);
void scale_cells(double *cells, int count, double factor);
void count_event(int kind);

#endif
