// Combining a reduced array touches no cell that the loop left alone: the range may be too long.
// RUN: %clang %s %runtime -o %t && %t
#include "runtime.h"

#include <assert.h>
#include <string.h>
#include <sys/mman.h>

enum { CELLS = 37 };

int main(void) {
  char *pages = mmap(0, 2 * PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  assert(!mprotect(pages + PAGE, PAGE, PROT_NONE));
  for (int size = 1; size <= 8; size *= 2) {
    char copy[PAGE] = {0}, *array = pages + PAGE - CELLS * size;
    memset(pages, 1, PAGE);
    for (int cell = 0; cell < CELLS; cell += 3)
      copy[cell * size] = (char)cell;
    Buffer buffer = {.original = array, .size = PAGE, .cell_size = size, .combiner = __pcc_add,
                     .copy_count = 1, .copies = copy, .started = &(bool){false}};
    __pcc_region region = {.buffers = &buffer, .buffer_count = 1};
    __pcc_combine_buffers(&region); // a copy that no thread has used adds nothing
    buffer.started[0] = true;
    __pcc_combine_buffers(&region);
    for (int at = 0; at < CELLS * size; ++at)
      assert(array[at] == 1 + copy[at]);
  }
}
