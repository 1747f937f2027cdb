// A board is a small range that parallel strands have met in. Each strand works on its own view of
// it, which is valid if each byte that it read before writing it had its serial value.
#include "tasks.h"

#include <string.h>

// A byte's marks. The first byte of a counter also has its width, in the bits above these.
enum { READ = __pcc_reads, WRITTEN = __pcc_writes, ADDED = __pcc_adds, PER_WIDTH = 8 };
enum { NEARBY = 256, LEAST_PADDING = 16, MISSES_BEFORE_FILLING = 64 };

static bool is_near(Range a, Range b) { return meet(a, (Range){b.low - NEARBY, b.high + NEARBY}); }

// A view keeps each address's place in its cache line, for the sake of aligned vectors.
static bool lay_out(Lessons *lessons) {
  uint64_t bytes = 0;
  for (int board = 0; board < lessons->board_count; ++board) {
    Range range = lessons->boards[board];
    bytes += (range.low - bytes) % CACHE_LINE;
    lessons->offsets[board] = (int)bytes;
    bytes += range.high - range.low;
    if (bytes > BOARD_BYTES)
      return false;
  }
  lessons->board_bytes = (int)bytes;
  return true;
}

static bool add_board(Lessons *lessons, Range new) {
  Range all = new;
  for (int board = 0; board < lessons->board_count; ++board)
    if (is_near(new, lessons->boards[board]))
      all = hull(all, lessons->boards[board]);
  uint64_t padding = higher(LEAST_PADDING, (all.high - all.low) / 2);
  all = (Range){all.low == new.low ? higher(all.low - padding, pages_of(all).low) : all.low,
                all.high == new.high ? lower(all.high + padding, pages_of(all).high) : all.high};
  for (int board = 0; board < lessons->board_count;)
    if (meet(all, lessons->boards[board])) {
      all = hull(all, lessons->boards[board]);
      lessons->boards[board] = lessons->boards[--lessons->board_count];
    } else {
      ++board;
    }
  if (lessons->board_count == MOST_BOARDS)
    return false;
  lessons->boards[lessons->board_count++] = all;
  return lay_out(lessons);
}

// A first conflict may only mean that a claim grew too far.
void __pcc_learn_from_conflict(Range access, int kind) {
  Lessons *lessons = &__pcc_tasks->next_lessons;
  bool is_real = kind == __pcc_adds;
  for (int fence = 0; fence < lessons->fence_count; ++fence)
    is_real |= is_near(access, (Range){lessons->fences[fence], lessons->fences[fence]});
  for (int board = 0; board < lessons->board_count; ++board)
    is_real |= is_near(access, lessons->boards[board]);
  if (__pcc_is_temporary(access.low) || (!is_real && lessons->fence_count == MOST_FENCES))
    __pcc_stop_tasks(DEPENDS);
  if (is_real)
    __pcc_stop_tasks(add_board(lessons, access) ? HAS_LEARNT : DEPENDS);
  lessons->fences[lessons->fence_count++] = access.low;
  lessons->fences[lessons->fence_count++] = access.high;
  __pcc_stop_tasks(HAS_LEARNT);
}

static int board_bytes(void) { return __pcc_tasks->lessons.board_bytes; }

static bool have_all(const uint8_t *marks, int count, int wanted) {
  while (count--)
    if (!(marks[count] & wanted))
      return false;
  return true;
}

// A counter stays one only while nothing but additions of its own width touch it.
static void mark(uint8_t *marks, int count, int kind) {
  if (kind == ADDED) {
    bool is_fresh = true;
    for (int at = 0; at < count; ++at)
      is_fresh &= !marks[at];
    if (is_fresh) {
      memset(marks, ADDED, count);
      marks[0] += count * PER_WIDTH;
    }
    if (marks[0] == ADDED + count * PER_WIDTH)
      return;
    kind = READ | WRITTEN;
  }
  for (uint8_t *each = marks; each != marks + count; ++each) {
    if (*each & ADDED) {
      uint8_t *first = each;
      while (*first < PER_WIDTH)
        --first;
      memset(first, READ | WRITTEN, *first / PER_WIDTH);
    }
    *each |= *each ? kind & WRITTEN : kind;
  }
}

static void verify(const View *view, const uint8_t *serial) {
  for (int at = 0; at < board_bytes(); ++at)
    if (view->marks[at] & READ && view->initial[at] != serial[at])
      __pcc_stop_tasks(DEPENDS);
}

static void apply(const View *view, uint8_t *serial) {
  for (int at = 0; at < board_bytes(); ++at) {
    int width = view->marks[at] / PER_WIDTH;
    if (width) {
      uint64_t sum = 0, initial = 0, current = 0;
      memcpy(&sum, serial + at, width);
      memcpy(&initial, view->initial + at, width);
      memcpy(&current, view->current + at, width);
      sum += current - initial;
      memcpy(serial + at, &sum, width);
    } else if (view->marks[at] & WRITTEN) {
      serial[at] = view->current[at];
    }
  }
}

Range __pcc_use_board(Strand *strand, int board, Range access, int kind, Range earlier) {
  Range whole = __pcc_tasks->lessons.boards[board];
  uint8_t *marks = strand->view->marks + __pcc_tasks->lessons.offsets[board];
  int low = (int)(access.low - whole.low), high = (int)(access.high - whole.low);
  int enough = kind == READ ? READ | WRITTEN : WRITTEN;
  bool is_counter = kind == ADDED && marks[low] == ADDED + (high - low) * PER_WIDTH;
  if (is_counter)
    return access;
  // A track that keeps jumping over unmarked bytes is taken to read them.
  bool fills =
      ++strand->board_misses > MISSES_BEFORE_FILLING && kind != ADDED && covers(whole, earlier);
  if (fills || !have_all(marks + low, high - low, enough)) {
    __pcc_lock_tasks();
    mark(marks + low, high - low, kind);
    Range both = hull(access, earlier);
    if (fills)
      mark(marks + (both.low - whole.low), (int)(both.high - both.low), kind | READ);
    if (strand == __pcc_tasks->first)
      verify(strand->view, __pcc_tasks->truth);
    unlock_tasks();
  }
  if (marks[low] & ADDED)
    return access;
  while (low > 0 && marks[low - 1] & enough)
    --low;
  while (whole.low + high < whole.high && marks[high] & enough)
    ++high;
  return (Range){whole.low + low, whole.low + high};
}

void __pcc_open_view(Strand *strand, const uint8_t *boards) {
  if (!board_bytes())
    return;
  memcpy(strand->view->initial, boards, board_bytes());
  memcpy(strand->view->current, boards, board_bytes());
  memset(strand->view->marks, 0, board_bytes());
}

void __pcc_load_boards(Strand *root) {
  Tasks *tasks = __pcc_tasks;
  const Lessons *lessons = &tasks->lessons;
  for (int board = 0; board < lessons->board_count; ++board) {
    Range range = lessons->boards[board];
    memcpy(tasks->truth + lessons->offsets[board], (void *)range.low, range.high - range.low);
  }
  __pcc_open_view(root, tasks->truth);
  tasks->first = board_bytes() ? root : NULL;
}

void __pcc_store_boards(const Strand *root) {
  const Lessons *lessons = &__pcc_tasks->lessons;
  for (int board = 0; board < lessons->board_count; ++board) {
    Range range = lessons->boards[board];
    for (uint64_t at = lessons->offsets[board]; range.low < range.high; ++range.low, ++at)
      if (root->view->current[at] != root->view->initial[at])
        *(uint8_t *)range.low = root->view->current[at];
  }
}

void __pcc_merge_view(Strand *parent, const Strand *child) {
  const View *view = child->view;
  verify(view, parent->view->current);
  apply(view, parent->view->current);
  for (int at = 0; at < board_bytes(); ++at) {
    int width = view->marks[at] / PER_WIDTH, kind = view->marks[at] & (READ | WRITTEN);
    if (width || kind)
      mark(parent->view->marks + at, width ? width : 1, width ? ADDED : kind);
  }
}

// Replays the finished strands in serial order, up to the first that is not.
static bool replay(Strand *strand) {
  Tasks *tasks = __pcc_tasks;
  verify(strand->view, tasks->truth);
  if (strand->is_finished || strand->child_count)
    apply(strand->view, tasks->truth);
  for (int child = 0; child < strand->child_count; ++child)
    if (!replay(&strand->children[child]))
      return false;
  tasks->first = strand;
  return strand->is_finished;
}

// With a stale view a strand might never end, and so never be joined. The first is watched instead.
void __pcc_audit(const Strand *changed) {
  Tasks *tasks = __pcc_tasks;
  if (changed != tasks->first)
    return;
  memcpy(tasks->truth, tasks->root->view->initial, board_bytes());
  replay(tasks->root);
}
