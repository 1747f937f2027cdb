// Things that a program does around a threaded loop. Its argument names one, which prints what it
// saw of its own process.
#define _GNU_SOURCE
#include <dirent.h>
#include <math.h>
#include <pthread.h>
#include <sched.h>
#include <setjmp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <time.h>
#include <ucontext.h>
#include <unistd.h>

enum { N = 200000 };
static double out[N];
#ifdef THREAD_LOCAL
_Thread_local volatile char large[THREAD_LOCAL];
#endif

__attribute__((noinline)) static void fill(double *cells, int n, int steps) {
  for (int i = 0; i < n; i++) {
    double x = i;
    for (int k = 0; k < steps; k++)
      x = x * 0.5 + 1;
    cells[i] = x + i;
  }
}

static volatile int usual = 30, endless = 2000000000;
static void work(void) { fill(out, N, usual); }

static int are_filled(void) {
  int wrong = 0;
  for (volatile int i = 0; i < N; i++)
    wrong += out[i] < i + 1.9 || out[i] > i + 2.1;
  return !wrong;
}

static int threads(void) {
  DIR *tasks = opendir("/proc/self/task");
  int count = -2;
  while (readdir(tasks))
    count++;
  closedir(tasks);
  return count;
}

static void on_thread(void *(*run)(void *), size_t stack) {
  pthread_attr_t attributes;
  pthread_t thread;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, stack);
  pthread_create(&thread, &attributes, run, 0);
  pthread_join(thread, 0);
}

static void plain(void) {
  work();
  printf("%d\n", are_filled());
}

static void state(void) {
  sigset_t mask, after;
  struct sigaction action;
  int cancellation;
  sigemptyset(&mask);
  sigaddset(&mask, SIGUSR1);
  sigprocmask(SIG_SETMASK, &mask, 0);
  int next_file = dup(0);
  close(next_file);
  work();
  sigprocmask(SIG_SETMASK, 0, &after);
  sigaction(SIGSYS, 0, &action);
  pthread_setcancelstate(PTHREAD_CANCEL_ENABLE, &cancellation);
  printf("%d %d %d %d\n", !memcmp(&mask, &after, 8), action.sa_handler == SIG_DFL,
         cancellation == PTHREAD_CANCEL_ENABLE, dup(0) == next_file);
}

// Once the workers exist, a loop neither takes nor frees anything.
static void heap(void) {
  work();
  char *before = malloc(5000);
  work();
  printf("%td\n", (char *)malloc(5000) - before);
}

static void waited_fault(void) {
  sigset_t set;
  int number;
  work();
  usleep(50000);
  sigemptyset(&set);
  sigaddset(&set, SIGTRAP);
  sigprocmask(SIG_BLOCK, &set, 0);
  kill(getpid(), SIGTRAP);
  usleep(5000);
  sigwait(&set, &number);
  printf("%d\n", number == SIGTRAP);
}

static sigjmp_buf timed_out;
static void jump(int number) { siglongjmp(timed_out, 1); }

// Each iteration would take seconds, so the workers must be stopped inside one.
static void jumps(void) {
  signal(SIGALRM, jump);
  for (volatile int round = 0; round < 3; round++) {
    if (!sigsetjmp(timed_out, 1)) {
      ualarm(30000, 0);
      fill(out, N, round ? endless : 20000);
    }
    memset(out, 0, sizeof out);
    usleep(20000);
    static const double zeros[N];
    printf("%d ", !memcmp(out, zeros, sizeof out));
    work();
    printf("%d ", are_filled());
  }
  puts("");
}

static double *mapped;
static void unmap(void) {
  munmap(mapped, sizeof out);
  usleep(30000);
  puts("unmapped");
}
static void quit(int number) { exit(0); }

static void exits(void) {
  mapped = mmap(0, sizeof out, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  work();
  atexit(unmap);
  signal(SIGALRM, quit);
  ualarm(30000, 0);
  fill(mapped, N, 20000 * usual);
}

#ifdef STACKS
// A handler switches to another stack, which later switches back into the handler.
static sigjmp_buf interrupted, scheduler;
static volatile int is_done;
static void preempt(int number) {
  if (!sigsetjmp(interrupted, 1))
    siglongjmp(scheduler, 1);
}
static void green_thread(void) {
  if (!sigsetjmp(interrupted, 1))
    siglongjmp(scheduler, 1);
  ualarm(2000, 0);
  fill(out, N, 20 * usual);
  ualarm(0, 0);
  is_done = 1;
  siglongjmp(scheduler, 1);
}

static void preempted(void) {
  static char stack[1 << 16];
  static ucontext_t context;
  signal(SIGALRM, preempt);
  getcontext(&context);
  context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = sizeof stack};
  makecontext(&context, green_thread, 0);
  if (!sigsetjmp(scheduler, 1))
    setcontext(&context);
  if (!is_done) {
    usleep(3000);
    siglongjmp(interrupted, 1);
  }
  printf("%d\n", are_filled());
}

#endif

static void cleans_up(int number) {
  unmap();
  fflush(stdout);
  _exit(0);
}

static void frees_in_handler(void) {
  mapped = mmap(0, sizeof out, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  signal(SIGRTMIN + 3, cleans_up);
  timer_t timer;
  timer_create(CLOCK_MONOTONIC, &(struct sigevent){.sigev_signo = SIGRTMIN + 3}, &timer);
  timer_settime(timer, 0, &(struct itimerspec){.it_value.tv_nsec = 30000000}, 0);
  fill(mapped, N, 20000 * usual);
}

// A handler that returns finds itself installed, and the loop goes on.
static volatile int ticks, strangers;
static void tick(int number) {
  ticks++;
  strangers += signal(SIGALRM, tick) != tick;
}

static void ticking(void) {
  signal(SIGALRM, tick);
  ualarm(1000, 1000);
  fill(out, N, 10 * usual);
  ualarm(0, 0);
  printf("%d %d %d\n", are_filled(), ticks > 0, strangers + (signal(SIGALRM, SIG_IGN) != tick));
}

// The file ends in the last thread's part.
static void short_file(void) {
  int file = memfd_create("short", 0);
  if (ftruncate(file, sizeof out - 50000))
    abort();
  signal(SIGBUS, jump);
  if (!sigsetjmp(timed_out, 1))
    fill(mmap(0, sizeof out, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0), N, usual);
  printf("%d\n", gettid() == getpid());
}

static volatile int threads_in_handler;
static void work_in_handler(int number) {
  work();
  threads_in_handler = threads();
}

// Starting a thread calls `calloc`, so a handler must leave that to later loops.
static void handler(void) {
  sigaction(SIGUSR1, &(struct sigaction){.sa_handler = work_in_handler, .sa_flags = SA_NODEFER}, 0);
  raise(SIGUSR1);
  printf("%d %d\n", are_filled(), threads_in_handler);
  work();
}

// The frame is nearly all of the thread's stack, and the threaded copy has a second one.
static void *large_frames(void *unused) {
  for (int i = 0; i < 200; i++) {
    double row[80000];
    for (int k = 0; k < 80000; k++)
      row[k] = k * 0.5 + i;
    out[i] = row[i * i];
  }
  return unused;
}

static void frames(void) {
  on_thread(large_frames, 700000);
  printf("%g\n", out[100]);
}

static void *work_on_thread(void *unused) { return work(), unused; }

static void least_stack(void) {
  on_thread(work_on_thread, 16384);
  printf("%d %d\n", are_filled(), threads() <= 2);
}

static void main_exits(void) {
  plain();
  pthread_exit(0);
}

// What fitted under a limit before the loop still fits after it.
static void address_space(void) {
  long pages;
  FILE *sizes = fopen("/proc/self/statm", "r");
  if (fscanf(sizes, "%ld", &pages) != 1)
    abort();
  rlim_t room = 20 << 20;
  setrlimit(RLIMIT_AS, &(struct rlimit){pages * 4096 + room, RLIM_INFINITY});
  work();
  printf("%d\n", malloc(room - (1 << 20)) != 0);
}

static void processes(void) {
  if (getuid() == 0 && setuid(61234))
    abort();
  setrlimit(RLIMIT_NPROC, &(struct rlimit){1, 1});
  plain();
}

static void few_processes(void) {
  setrlimit(RLIMIT_NPROC, &(struct rlimit){8, 8});
  work();
  printf("%d\n", threads());
}

static void changes_user(void) {
  work();
  printf("%d\n", setuid(getuid()));
}

static void no_files(void) {
  setrlimit(RLIMIT_NOFILE, &(struct rlimit){0, 0});
  plain();
}

static void pinned(void) {
  cpu_set_t cores;
  work();
  CPU_ZERO(&cores);
  CPU_SET(sched_getcpu(), &cores);
  sched_setaffinity(0, sizeof cores, &cores);
  usleep(2000);
  work();
  DIR *tasks = opendir("/proc/self/task");
  int most = 0;
  for (struct dirent *task; (task = readdir(tasks));)
    if (atoi(task->d_name) && !sched_getaffinity(atoi(task->d_name), sizeof cores, &cores))
      most = CPU_COUNT(&cores) > most ? CPU_COUNT(&cores) : most;
  printf("%d\n", most);
}

__attribute__((noinline)) static void count_up(double *to, const double *from, int n) {
  for (int i = 0; i < n; i++)
    to[i] = from[i] + 1 + 0 * sin(i);
}

static double *view(int file) {
  return mmap(0, sizeof out, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
}

// Two files first, and then one of them twice, in as much memory.
static void remapped(void) {
  int one = memfd_create("one", 0), other = memfd_create("other", 0);
  if (ftruncate(one, sizeof out) || ftruncate(other, sizeof out))
    abort();
  double *first = view(one), *second = view(other);
  count_up(first + 1, second, N - 1);
  munmap(second, sizeof out);
  second = view(one);
  count_up(first + 1, second, N - 1);
  printf("%d\n", first[N - 1] == N - 1);
}

// A ring buffer takes the place of addresses that were reserved before an earlier loop.
static void ring(void) {
  enum { SIZE = 400 * 4096 };
  char *first = mmap(0, 2 * SIZE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  int file = memfd_create("ring", 0);
  work();
  for (char *half = first; !ftruncate(file, SIZE) && half != first + 2 * SIZE; half += SIZE)
    mmap(half, SIZE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, 0);
  count_up((double *)first + 1, (double *)(first + SIZE), 5000);
  printf("%g\n", ((double *)first)[5000]);
}

#ifdef UNSHARE
static void unshares(void) {
  work();
  printf("%d\n", unshare(CLONE_THREAD)); // fails as CLONE_NEWUSER does, but needs no permission
}
#endif

int main(int argc, char **argv) {
#define SCENE(name) !strcmp(argv[1], #name) ? name :
  (SCENE(state) SCENE(heap) SCENE(waited_fault) SCENE(jumps) SCENE(exits)
   SCENE(handler) SCENE(frames) SCENE(least_stack) SCENE(main_exits) SCENE(address_space)
   SCENE(processes) SCENE(few_processes) SCENE(changes_user) SCENE(no_files) SCENE(pinned)
   SCENE(remapped) SCENE(frees_in_handler) SCENE(ticking) SCENE(short_file) SCENE(ring)
#ifdef STACKS
   SCENE(preempted)
#endif
#ifdef UNSHARE
   SCENE(unshares)
#endif
   SCENE(plain) abort)();
}
