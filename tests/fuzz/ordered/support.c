// Runs each generated ordered loop on seeded inputs and prints "number digest 0", a line each.
// Usage: program [NUMBER_TO_START_AT]. Always built by plain clang.
// With FUZZ_DETAILS=1, standard error gets each trial's input and the digest of each of its
// results. With FUZZ_LEAKS=1, a case that leaks ends the program.
#define _GNU_SOURCE
#include "support.h"

#include <errno.h>
#include <fcntl.h>
#include <fenv.h>
#include <setjmp.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { LEAK_REPEATS = 3 };
enum { TRIALS = 10, MOST_TRIPS = 400, SLACK = 16, CANARIES = 4, MOST_WATCHED = 32 };
enum {
  PAGE = 4096,
  ARENA_BYTES = 2 << 20,
  STREAMS = 4,
  SHOWN_FLAGS = FE_INVALID | FE_DIVBYZERO | FE_OVERFLOW
};

// The addresses are the same in both builds, so that stored pointers can be compared.
static char *const mapping = (char *)0x200000000000;
static char *const guarded_page = mapping + PAGE, *const arena = mapping + 3 * PAGE;

static const char KINDS[] = "fdLbhuwrcnxmsolpzkey", FREE_KINDS[] = "fdLbhuwr",
                  SHARED_KINDS[] = "fdLbhuwrcn";

// `cells` is where the array was laid out. The input may point elsewhere in the kind's pool.
static struct array {
  enum kind kind;
  int width, count;
  char *cells;
} arrays[MOST_ARRAYS];
static struct pool {
  char *begin, *end;
} pools[128];
static struct {
  const void *variable;
  size_t size;
} watched[MOST_WATCHED];

static const struct fuzz_case *subject;
static struct input in;
static int array_count, watched_count, stop_trip, flag_period, unknown_calls;
static FILE *streams[STREAMS]; // all but the last append to `output`
static int output;
static char output_path[32];
static jmp_buf way_back;
static bool gives_details;

static void require(bool holds, const char *what) {
  if (!holds) {
    dprintf(STDERR_FILENO, "%s: %m\n", what);
    _exit(1);
  }
}

static int cell_size(enum kind kind) {
  switch (kind) {
  case BYTE:
    return 1;
  case SHORT:
    return 2;
  case DOUBLE:
  case WORD:
  case POINTER:
  case ARGUMENT:
  case RESULT:
    return 8;
  case EXTENDED:
  case RECORD:
  case LIST:
    return 16;
  default:
    return 4;
  }
}

// Maps `i` to the number of its iteration, and back.
static int trip_of(int i) { return subject->traits & DOWN ? in.n - 1 - i : i; }

static bool is_past_stop(int i) { return subject->traits & STOPS && trip_of(i) > stop_trip; }

static double random_real(void) { return (int64_t)random_bits() * 0x1p-62; }

static bool now_and_then(void) { return flag_period && below(flag_period) == 0; }

static int integer_cell(enum kind kind, int i) {
  int trips = in.n ? in.n : 1;
  switch (kind) {
  case COUNT:
    return below(in.n + 1);
  case BOUND:
    return in.n;
  case INDEX:
    return (in.seed % 3 == 0 ? abs(i) + below(3) : below(in.seed % 3 == 1 ? 4 : trips)) % trips;
  case MARK:
    return 10 * (trip_of(i) == stop_trip || (trip_of(i) > stop_trip && now_and_then()));
  case FLAG:
    return 10 * now_and_then();
  case ORDER:
    return trip_of(i);
  case DIVISOR:
    return is_past_stop(i) ? 0 : 1 + below(3);
  default:
    return is_past_stop(i) ? PICK(8 + below(64), -1 - below(64), INT32_MAX, 1 << 20) : below(8);
  }
}

static void fill_cell(enum kind kind, void *cell, int i) {
  static const double troubles[] = {-1, 0, 1e300, 1};
  switch (kind) {
  case FLOAT:
    *(float *)cell = random_real();
    break;
  case DOUBLE:
  case RESULT:
    *(double *)cell = random_real();
    break;
  case EXTENDED:
    memset(cell, i, sizeof(long double));
    memcpy(cell, &(long double){random_real() / 3.0L}, 10);
    break;
  case BYTE:
  case SHORT:
  case UNSIGNED:
  case WORD:
    memcpy(cell, &(uint64_t){random_bits()}, cell_size(kind));
    break;
  case RECORD:
  case LIST:
    *(struct record *)cell = (struct record){random_real(), random_real(), random_bits()};
    break;
  case POINTER:
    *(char **)cell = is_past_stop(i) ? (below(2) ? NULL : mapping) : guarded_page + 8 * below(500);
    break;
  case ARGUMENT:
    *(double *)cell =
        is_past_stop(i) || now_and_then() ? troubles[below(4)] : 0.5 + random_real() / 8;
    break;
  default:
    *(int *)cell = integer_cell(kind, i);
  }
}

static struct node *link_nodes(struct node *nodes) {
  int places[MOST_TRIPS];
  for (int trip = 0; trip < in.n; trip++)
    places[trip] = trip;
  if (in.seed & 32)
    shuffle(places, in.n);
  struct node *next = NULL;
  for (int trip = in.n; trip--; next = &nodes[places[trip]]) {
    bool is_wild = is_past_stop(trip_of(trip)) && in.seed & 16;
    nodes[places[trip]].next = is_wild ? (struct node *)mapping : next;
    nodes[places[trip]].i = trip_of(trip);
  }
  return next;
}

// The cell of the last iteration that runs touches an unmapped page.
static double *guarded_cells(void) {
  int last = trip_of(subject->traits & STOPS && stop_trip < in.n ? stop_trip : in.n - 1);
  return (double *)guarded_page - last + (subject->traits & DOWN ? 0 : PAGE / 8 - 1);
}

// Arrays of one kind lie together, with canaries of that kind around each.
static void lay_out_arrays(void) {
  array_count = strlen(subject->arrays) / 2;
  for (int at = 0; at < array_count; at++) {
    int width = subject->arrays[2 * at + 1] - '0';
    arrays[at] = (struct array){subject->arrays[2 * at], width, width ? width * in.n + SLACK : 1};
    in.at[at] = guarded_cells(); // the only kind without a pool
  }
  char *next = arena;
  for (const char *kind = KINDS; *kind; kind++) {
    pools[(int)*kind].begin = next;
    for (int at = 0, size = cell_size(*kind); at < array_count; at++) {
      if (arrays[at].kind != *kind)
        continue;
      arrays[at].cells = next + CANARIES * size;
      for (int i = -CANARIES; i < arrays[at].count + CANARIES; i++, next += size)
        fill_cell(*kind, next, i);
      in.at[at] = *kind == LIST ? (char *)link_nodes((void *)arrays[at].cells) : arrays[at].cells;
    }
    pools[(int)*kind].end = next;
    while ((uintptr_t)next % 16)
      *next++ = 0;
  }
}

static bool may_lie_in(const struct array *guest, const struct array *host) {
  if (guest->kind == host->kind)
    return guest != host && strchr(SHARED_KINDS, guest->kind);
  if (guest->kind == BYTE)
    return host->kind == WORD || host->kind == UNSIGNED;
  return guest->kind == DOUBLE && guest->count == 1 && host->kind == RECORD;
}

// Moves an array onto another: exactly, shifted, end to end, or anywhere.
static void overlap_arrays(void) {
  for (int attempt = 0; attempt < 40; attempt++) {
    int at = below(array_count), n = in.n;
    const struct array *guest = &arrays[at], *host = &arrays[below(array_count)];
    if (!may_lie_in(guest, host))
      continue;
    int size = cell_size(host->kind), is_before = below(2);
    int span = (is_before ? guest->width : host->width) * n;
    int shift = PICK(0, 0, 1, 1, 2, span - 1, span, below(span + 1), below(n + 1), below(n + 1));
    char *cells = host->cells + (is_before ? -shift : shift) * size;
    const struct pool *pool = &pools[host->kind];
    if (cells >= pool->begin && cells + guest->count * cell_size(guest->kind) <= pool->end) {
      in.at[at] = cells;
      if (gives_details)
        dprintf(STDERR_FILENO, "at[%d] is at[%td] %c %d; ", at, host - arrays, "+-"[is_before],
                shift);
      return;
    }
  }
}

void show_extended(long double value) { show_bytes(&value, 10); }

void watch(const void *variable, size_t size) {
  watched[watched_count].variable = variable;
  watched[watched_count++].size = size;
}

static void show_memory(void) {
  show_bytes(arena, pools[RESULT].begin - arena);
  for (char *cell = pools[RESULT].begin; cell < pools[RESULT].end; cell += sizeof(double))
    show_real(*(double *)cell);
  if (strchr(subject->arrays, GUARDED))
    show_bytes(guarded_page, PAGE);
  for (int at = 0; at < watched_count; at++)
    show_bytes(watched[at].variable, watched[at].size);
}

void warn(int i) {
  show_memory();
  show_integer(errno);
  show_integer(rand() ^ lrand48());
  if (subject->traits & WRITES)
    printf("warning %d\n", i);
  for (int at = 0; at < array_count; at++) {
    if (!strchr(FREE_KINDS, arrays[at].kind) || below(2))
      continue;
    int soon = abs(trip_of(trip_of(i) + below(4))) % arrays[at].count;
    fill_cell(arrays[at].kind, (char *)in.at[at] + soon * cell_size(arrays[at].kind), soon);
  }
}

double unknown_target(double value) { return value / (2 + unknown_calls++ % 7); }

// The link replaces the ways to end the program with ways to end the trial.
static _Noreturn void end_trial(int how) {
  show_integer(how);
  longjmp(way_back, 1);
}

void __wrap_exit(int status) { end_trial(status); }
void __wrap_abort(void) { end_trial(-1); }
void __wrap___assert_fail(const char *text, const char *file, unsigned line, const char *function) {
  end_trial(-2);
}

// Short buffers make the file's bytes depend on the order of calls across streams.
static void prepare_streams(void) {
  static char buffers[STREAMS][256];
  for (int at = 0; at < STREAMS; at++) {
    int mode = in.n > 40 ? _IOFBF : PICK(_IOFBF, _IOLBF, _IONBF);
    setvbuf(streams[at], mode == _IONBF ? NULL : buffers[at], mode, sizeof buffers[at]);
  }
  bool fails = below(5) == 0;
  in.file = streams[2 + fails];
  in.path = fails ? "/dev/full" : output_path;
}

static void show_output(void) {
  for (int at = 0; at < STREAMS; at++) {
    show_integer(ferror(streams[at]));
    show_integer(fflush(streams[at]));
    clearerr(streams[at]);
  }
  char bytes[1 << 14];
  for (ssize_t size, at = 0; (size = pread(output, bytes, sizeof bytes, at)) > 0; at += size)
    show_bytes(bytes, size);
  require(ftruncate(output, 0) == 0, "ftruncate");
}

static void choose_input(int trial) {
  static const int first_sizes[] = {60, 0, 1, 2};
  in.n = trial < 4 ? first_sizes[trial] : 3 + below(trial == 4 ? MOST_TRIPS - 3 : 70);
  int n = in.n;
  in.m = PICK(0, 1, 2, 3, 4, 5, 6, 7, 7);
  in.stride = abs(PICK(in.m, in.m, in.m, in.m + 1, 8, in.m - 1, 0));
  in.distance = abs(PICK(0, 0, 1, 2, n - 1, n, below(n + 1), below(n + 1))) % (n + 1);
  stop_trip = trial ? abs(PICK(0, n - 1, n, n, below(n + 1), below(n + 1), below(n + 1))) : 50;
  in.stop = trip_of(stop_trip);
  flag_period = PICK(0, n + 1, n / 2 + 1, n / 6 + 1, n / 16 + 1);
  in.limit = below(1000) * 1e-3;
  in.seed = random_bits();
  if (gives_details)
    dprintf(STDERR_FILENO, "case %d: n %d, m %d, stride %d, distance %d, stop %d; ",
            subject->number, n, in.m, in.stride, in.distance, in.stop);
  if (strpbrk(subject->arrays, (char[]){GUARDED, POINTER, 0}))
    for (int at = 0; at < PAGE; at += sizeof(double))
      fill_cell(DOUBLE, guarded_page + at, 0);
  lay_out_arrays();
  for (int overlaps = trial < 4 ? 0 : PICK(0, 1, 1, 2); overlaps--;)
    overlap_arrays();
  if (subject->traits & WRITES)
    prepare_streams();
}

// Each result has a digest of its own, so that the details show which one differs.
static uint64_t take_digest(const char *result) {
  uint64_t taken = digest;
  if (gives_details)
    dprintf(STDERR_FILENO, "%s %04lx; ", result, taken & 0xffff);
  digest = 0;
  return taken;
}

// Returns whether the heap has grown, though the case had the chance to free all that it held.
static bool run_trial(int trial) {
  uint64_t earlier = digest;
  digest = watched_count = unknown_calls = 0;
  choose_input(trial);
  srand(in.seed);
  srand48(in.seed);
  feclearexcept(FE_ALL_EXCEPT);
  if (below(8) == 0)
    feraiseexcept(FE_OVERFLOW);
  // Unlike rounding up or down, this commutes with the negations that the back end moves.
  fesetround(below(8) ? FE_TONEAREST : FE_TOWARDZERO);
  size_t heap = live_heap();
  volatile bool has_returned = false;
  allocator_log = 0;
  errno = PICK(0, EAGAIN);
  if (!setjmp(way_back)) {
    show_integer(subject->run(&in));
    has_returned = true;
  }
  int error = errno, flags = subject->traits & RAISES ? fetestexcept(SHOWN_FLAGS) : 0;
  fesetround(FE_TONEAREST);

  uint64_t results[] = {earlier, error, flags,         take_digest("values"), 0,
                        0,       0,     allocator_log, unknown_calls};
  bool has_grown = has_returned && live_heap() > heap;
  show_memory();
  results[4] = take_digest("memory");
  if (subject->traits & WRITES)
    show_output();
  results[5] = take_digest("output");
  show_integer(rand() ^ lrand48());
  results[6] = take_digest("generators");
  if (gives_details)
    dprintf(STDERR_FILENO, "errno %d; flags %d; allocator %04lx; unknown calls %d\n", error, flags,
            results[7] & 0xffff, unknown_calls);
  show_bytes(results, sizeof results);
  return has_grown;
}

static bool run_trials(void) {
  bool has_grown = false;
  begin_case(subject->number);
  for (int trial = 0; trial < TRIALS; trial++)
    has_grown |= run_trial(trial);
  return has_grown;
}

// Threads and libraries allocate on first use, so only growth that repeats is a leak.
static uint64_t run_case(void) {
  bool has_grown = run_trials(), gave_details = gives_details;
  uint64_t result = digest;
  gives_details = false;
  for (int repeat = 0; has_grown && repeat < LEAK_REPEATS; repeat++)
    has_grown = run_trials();
  gives_details = gave_details;
  errno = ENOMEM;
  require(!has_grown, "the heap grows with each run of the case");
  return result;
}

// Standard error's descriptor is left to pcc and the sanitizers. Returns the real standard output.
static int open_streams(void) {
  int real_output = dup(STDOUT_FILENO);
  output = memfd_create("output", 0);
  require(output >= 0 && fcntl(output, F_SETFL, O_APPEND) == 0, "memfd_create");
  snprintf(output_path, sizeof output_path, "/proc/self/fd/%d", output);
  dup2(output, STDOUT_FILENO);
  streams[0] = stdout;
  streams[1] = stderr = fdopen(dup(output), "a");
  streams[2] = fdopen(dup(output), "a");
  streams[3] = fopen("/dev/full", "w");
  require(streams[1] && streams[2] && streams[3], "fopen");
  return real_output;
}

int main(int argc, char **argv) {
  int sharing = MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE;
  require(mmap(mapping, arena + ARENA_BYTES - mapping, PROT_NONE, sharing, -1, 0) == mapping,
          "mmap");
  mprotect(guarded_page, PAGE, PROT_READ | PROT_WRITE);
  mprotect(arena, ARENA_BYTES, PROT_READ | PROT_WRITE);
  gives_details = getenv("FUZZ_DETAILS");
  if (getenv("FUZZ_LEAKS"))
    require(measure_heap(), "mallinfo2");
  int first = argc > 1 ? atoi(argv[1]) : 0, real_output = open_streams();
  for (subject = fuzz_cases; subject->run; subject++) {
    if (subject->number < first)
      continue;
    dprintf(real_output, "%d %016lx 0\n", subject->number, run_case());
  }
  return 0;
}
