// From text to numbers. The library itself does that, on a copy of the text's start in the arena.
#include "models.h"

enum { LONGEST = 96 };

typedef struct {
  char *end;
  int is_cut;
  char text[LONGEST + 1];
} Copy;

// No number goes on past a blank, in any locale. Nor is one as long as the copy, or the original
// loop takes it.
static inline __attribute__((always_inline)) Copy *copy_of(const char *text) {
  Copy *copy = obtain(sizeof(Copy), MALLOC_ALIGNMENT);
  size_t at = 0;
  while (at != LONGEST && text[at] && !(at && text[at] == ' ' && text[at - 1] > ' ')) {
    copy->text[at] = text[at];
    ++at;
  }
  copy->text[at] = 0;
  copy->is_cut = at == LONGEST;
  return copy;
}

static inline __attribute__((always_inline)) void finish(Copy *copy, const char *text,
                                                         const char **end) {
  // The library reads further than it takes: "nan(" to its bracket, or blanks to no number.
  size_t taken = copy->end - copy->text;
  if (copy->is_cut && (!taken || taken > LONGEST / 2 || *copy->end == '('))
    give_up();
  if (end)
    *end = text + taken;
  release(copy);
}

#define CONVERSION(result, name, parameters, arguments)                                            \
  result real_##name(const char *, char **parameters) __asm__("pcc.real." #name);                  \
  MODEL(result, name, const char *text, const char **end parameters) {                             \
    Copy *copy = copy_of(text);                                                                    \
    result number = real_##name(copy->text, &copy->end arguments);                                 \
    finish(copy, text, end);                                                                       \
    return number;                                                                                 \
  }
#define TAKES_BASE , int base
#define PASSES_BASE , base

CONVERSION(double, strtod, , )
CONVERSION(float, strtof, , )
CONVERSION(long, strtol, TAKES_BASE, PASSES_BASE)
CONVERSION(long, strtoll, TAKES_BASE, PASSES_BASE)
CONVERSION(long, strtoul, TAKES_BASE, PASSES_BASE)
CONVERSION(long, strtoull, TAKES_BASE, PASSES_BASE)

MODEL(double, atof, const char *text) { return model_strtod(text, NULL); }
MODEL(int, atoi, const char *text) { return (int)model_strtol(text, NULL, 10); }
MODEL(long, atol, const char *text) { return model_strtol(text, NULL, 10); }
