// Which cores the workers run on: the caller's, or those that OMP_PLACES and OMP_PROC_BIND name.
// The affinity of the program's own threads is never changed.
#include "pool.h"

#include <stdlib.h>
#include <string.h>

typedef enum { UNREAD, UNBOUND, PRIMARY, CLOSE, SPREAD } Binding;

static Binding binding;
static cpu_set_t *places, at_start, allowed;
static int place_count;
_Atomic int __pcc_affinity_version;

// GCC's OpenMP library binds the main thread as it loads, so only it knows the cores of before.
int omp_get_num_places(void) IF_LINKED;
void omp_get_place_proc_ids(int place, int *cores) IF_LINKED;
int omp_get_place_num_procs(int place) IF_LINKED;
extern const char __kmpc_fork_call[] IF_LINKED;

int __pcc_count_cores(const cpu_set_t *cores) {
  int count = 0;
  for (size_t word = 0; word < sizeof cores->__bits / sizeof *cores->__bits; ++word)
    count += __builtin_popcountl(cores->__bits[word]);
  return count;
}

static bool are_equal(const cpu_set_t *one, const cpu_set_t *other) {
  return memcmp(one, other, sizeof *one) == 0;
}

static char list_text[PAGE] OUT_OF_THE_WAY;
static int place_cores[CPU_SETSIZE] OUT_OF_THE_WAY;

// The kernel's lists look like `0-3,8`.
static bool read_cores(const char *path, cpu_set_t *cores) {
  *cores = (cpu_set_t){0};
  if (!__pcc_read_text(path, list_text, sizeof list_text))
    return false;
  for (char *rest = list_text; *rest >= '0' && *rest <= '9'; rest += *rest == ',') {
    long first = strtol(rest, &rest, 10), last = *rest == '-' ? strtol(rest + 1, &rest, 10) : first;
    for (long core = first; core <= last && core < CPU_SETSIZE; ++core)
      CPU_SET(core, cores);
  }
  return true;
}

int __pcc_online_cores(void) {
  static int count;
  cpu_set_t cores;
  if (!count && read_cores("/sys/devices/system/cpu/online", &cores))
    count = __pcc_count_cores(&cores);
  return count ? count : CPU_SETSIZE;
}

static void read_own_affinity(cpu_set_t *cores) {
  // The kernel refuses a set that is too small for the machine's largest possible core.
  cpu_set_t all_cores[8] = {0};
  *cores = KERNEL(SYS_sched_getaffinity, 0, sizeof all_cores, all_cores) > 0 ? all_cores[0]
                                                                             : (cpu_set_t){{1}};
}

// The program's own OpenMP library may later bind the thread that runs our loops.
__attribute__((constructor(101))) static void note_affinity_at_start(void) {
  if (getenv("OMP_PLACES") || getenv("OMP_PROC_BIND"))
    read_own_affinity(&at_start);
}

static void add_gnu_places(void) {
  if (__kmpc_fork_call || !omp_get_num_places || !omp_get_place_proc_ids ||
      !omp_get_place_num_procs)
    return;
  for (int place = 0; place < omp_get_num_places(); ++place) {
    int count = omp_get_place_num_procs(place);
    if (count > CPU_SETSIZE)
      continue;
    omp_get_place_proc_ids(place, place_cores);
    while (count--)
      CPU_SET(place_cores[count], &at_start);
  }
}

static void add_place(cpu_set_t cores) {
  CPU_AND(&cores, &cores, &at_start);
  if (__pcc_count_cores(&cores) && place_count < MOST_THREADS)
    places[place_count++] = cores;
}

static void remove_place(const cpu_set_t *cores) {
  int kept = 0;
  for (int place = 0; place < place_count; ++place)
    if (!are_equal(&places[place], cores))
      places[kept++] = places[place];
  place_count = kept;
}

// Skips the word if the text goes on with it.
static bool takes(const char **text, const char *word) {
  *text += strspn(*text, " \t");
  bool found = strncasecmp(*text, word, strlen(word)) == 0;
  *text += found ? strlen(word) : 0;
  return found;
}

static long take_number(const char **text) {
  return least(greatest(strtol(*text, (char **)text, 10), -CPU_SETSIZE), CPU_SETSIZE);
}

typedef struct {
  long count, stride;
} Interval;

// [:COUNT[:STRIDE]]
static Interval take_interval(const char **text) {
  long count = takes(text, ":") ? take_number(text) : 1;
  return (Interval){count, takes(text, ":") ? take_number(text) : 1};
}

// CORE, or {[!]CORE[:COUNT[:STRIDE]],...}
static cpu_set_t take_place(const char **text) {
  cpu_set_t cores = {0};
  bool braced = takes(text, "{");
  do {
    bool excluded = takes(text, "!");
    long first = take_number(text);
    Interval more = braced ? take_interval(text) : (Interval){1, 1};
    for (long step = 0; step < more.count; ++step)
      if (excluded)
        CPU_CLR(first + step * more.stride, &cores);
      else
        CPU_SET(first + step * more.stride, &cores);
  } while (braced && takes(text, ","));
  takes(text, "}");
  return cores;
}

// [!]PLACE[:COUNT[:STRIDE]],...
static void list_places(const char *text) {
  do {
    bool excluded = takes(&text, "!");
    cpu_set_t cores = take_place(&text);
    Interval more = take_interval(&text);
    if (excluded)
      remove_place(&cores);
    for (long step = 0; !excluded && step < more.count; ++step) {
      cpu_set_t moved = {0};
      for (long core = 0; core < CPU_SETSIZE; ++core)
        if (CPU_ISSET(core, &cores))
          CPU_SET(core + step * more.stride, &moved);
      add_place(moved);
    }
  } while (takes(&text, ","));
  place_count = *text ? 0 : place_count;
}

// The kernel lists each group of cores in the file FOLDER NUMBER FILE.
static void group_places(const char *folder, const char *file, bool is_per_core) {
  cpu_set_t seen = {0}, cores;
  for (int number = 0; number < CPU_SETSIZE; ++number) {
    if (is_per_core && (!CPU_ISSET(number, &at_start) || CPU_ISSET(number, &seen)))
      continue;
    char path[96] = "/sys/devices/system/";
    __pcc_append(path, sizeof path, folder);
    __pcc_append_number(path, sizeof path, number);
    if (!__pcc_append(path, sizeof path, file) || !read_cores(path, &cores))
      return;
    CPU_OR(&seen, &seen, &cores);
    add_place(cores);
  }
}

static void read_places(const char *text) {
  if (takes(&text, "cores"))
    group_places("cpu/cpu", "/topology/thread_siblings_list", true);
  else if (takes(&text, "sockets"))
    group_places("cpu/cpu", "/topology/core_siblings_list", true);
  else if (takes(&text, "ll_caches"))
    group_places("cpu/cpu", "/cache/index3/shared_cpu_list", true);
  else if (takes(&text, "numa_domains"))
    group_places("node/node", "/cpulist", false);
  else if (*text && !takes(&text, "threads"))
    list_places(text);
  if (!place_count)
    list_places("0:1024");
  long most = takes(&text, "(") ? take_number(&text) : 0;
  place_count = (int)(most > 0 ? least(place_count, most) : place_count);
}

static Binding read_binding(void) {
  const char *listed = getenv("OMP_PLACES"), *policy = getenv("OMP_PROC_BIND");
  listed = listed ? listed : "";
  policy = policy ? policy : "";
  Binding wanted = takes(&policy, "false")                                         ? UNBOUND
                   : takes(&policy, "close")                                       ? CLOSE
                   : takes(&policy, "primary") || takes(&policy, "master")         ? PRIMARY
                   : takes(&policy, "spread") || takes(&policy, "true") || *listed ? SPREAD
                                                                                   : UNBOUND;
  if (wanted == UNBOUND || !(places = __pcc_allocate(MOST_THREADS * sizeof *places)))
    return UNBOUND;
  if (!__pcc_count_cores(&at_start)) // the program has set the variables itself
    read_own_affinity(&at_start);
  add_gnu_places();
  read_places(listed);
  for (int place = 0; place < (wanted == PRIMARY ? least(place_count, 1) : place_count); ++place)
    CPU_OR(&allowed, &allowed, &places[place]);
  ++__pcc_affinity_version;
  return place_count ? wanted : UNBOUND;
}

const cpu_set_t *__pcc_read_affinity(void) {
  binding = binding ? binding : read_binding();
  if (binding == UNBOUND) {
    cpu_set_t own;
    read_own_affinity(&own);
    __pcc_affinity_version += !are_equal(&own, &allowed);
    allowed = own;
  }
  return &allowed;
}

// The kernel tends to queue a new thread behind its creator, where it waits for milliseconds. The
// worker takes its proper cores with its first part.
void __pcc_send_to_other_cores(pthread_t worker) {
  cpu_set_t others = allowed;
  unsigned own = 0;
  KERNEL(SYS_getcpu, &own);
  CPU_CLR(own, &others);
  if (__pcc_count_cores(&others))
    pthread_setaffinity_np(worker, sizeof others, &others);
}

// The first place is left to the caller, as OpenMP leaves it to the primary thread.
void __pcc_bind_worker(int number, int threads) {
  const cpu_set_t *cores = &allowed;
  if (binding == CLOSE && threads <= place_count)
    cores = &places[number % place_count];
  else if (binding == CLOSE || binding == SPREAD)
    cores = &places[(int64_t)number * place_count / threads % place_count];
  KERNEL(SYS_sched_setaffinity, 0, sizeof *cores, cores);
}
