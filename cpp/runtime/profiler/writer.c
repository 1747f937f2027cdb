// Each process writes a file of its own, under a temporary name until it is whole.
#include "runtime.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

typedef struct {
  int file, error;
  RunHeader header;
  size_t pending;
  uint64_t buffer[4096];
} Output;

static pid_t profiled_process;
static char chosen_directory[PATH_MAX];

static void write_at(Output *out, const void *bytes, size_t size, size_t offset) {
  for (size_t done = 0; done < size && !out->error;) {
    ssize_t more = pwrite(out->file, (const char *)bytes + done, size - done, offset + done);
    if (more >= 0)
      done += more;
    else if (errno != EINTR)
      out->error = errno;
  }
}

static void drain(Output *out) {
  write_at(out, out->buffer, 8 * out->pending, out->header.size);
  out->header.size += 8 * out->pending;
  out->pending = 0;
}

static void put(Output *out, const void *words, size_t size) {
  for (size_t done = 0; done < size; done += 8) {
    if (8 * out->pending == sizeof out->buffer)
      drain(out);
    memcpy(&out->buffer[out->pending], (const char *)words + done, 8);
    out->header.checksum = add_to_checksum(out->header.checksum, out->buffer[out->pending++]);
  }
}

static LoopCounters *loop_counters(Frame *frame, size_t loop) {
  return (LoopCounters *)&frame->words[word_of_loop(frame->function, loop)];
}

static uint64_t iterations_of(const Frame *frame, size_t loop) {
  const pcc_function *function = frame->function;
  size_t body = frame->unit->view.loops[function->loops.first + loop].body;
  return frame->words[word_of_block(body - function->blocks.first)];
}

static CallCounters *call_counters(Frame *frame, size_t call) {
  return (CallCounters *)&frame->words[word_of_call(frame->function, call)];
}

static void put_frame(Output *out, Frame *frame) {
  const pcc_unit *unit = &frame->unit->view;
  const pcc_function *function = frame->function;
  RunFrame head = {frame->unit->number, function - unit->functions, frame->context, frame->kind};
  put(out, &head, sizeof head);
  const uint64_t *blocks = &frame->words[word_of_block(0)];
  put(out, blocks, function->blocks.count * sizeof *blocks);
  for (size_t i = 0; i < function->loops.count; ++i) {
    const LoopCounters *loop = loop_counters(frame, i);
    uint64_t last = iterations_of(frame, i) - loop->iterations_before_entry;
    put(out, &(RunLoop){loop->entries, last > loop->longest ? last : loop->longest},
        sizeof(RunLoop));
  }
  for (size_t i = 0; i < function->calls; ++i) {
    const CallCounters *call = call_counters(frame, i);
    put(out, &(RunCall){call->made - call->answered, call->cycles}, sizeof(RunCall));
  }
}

static void put_run(Output *out, const Table *edges) {
  RunHeader *header = &out->header;
  *header = (RunHeader){.version = PROFILE_VERSION, .size = offsetof(RunHeader, units)};
  memcpy(header->magic, PROFILE_MAGIC, sizeof header->magic);
  header->frames = __atomic_load_n(&pccprof_frame_count, __ATOMIC_ACQUIRE);
  header->edges = edges->count;
  header->exhausted = pccprof_exhausted;
  for (const Unit *unit = pccprof_units; unit; unit = unit->next)
    ++header->units;
  put(out, &header->units, sizeof *header - offsetof(RunHeader, units));

  const Unit *unit = pccprof_units;
  for (size_t i = 0; i < header->units; ++i, unit = unit->next) {
    put(out, unit->description, unit->size);
    put(out, unit->ran_muted, (unit->view.counts.functions + 7) / 8 * 8);
  }
  for (size_t i = 0; i < header->frames; ++i)
    put_frame(out, pccprof_frames[i]);
  for (size_t i = 0; i < edges->capacity; ++i)
    if (edges->entries[i].value)
      put(out, &edges->entries[i], sizeof(RunEdge));
  drain(out);
  write_at(out, header, offsetof(RunHeader, units), 0);
}

// Returns a descriptor, or -1 with errno set.
static int open_directory(const char *directory) {
  char path[PATH_MAX];
  snprintf(path, sizeof path, "%s/", directory);
  for (char *slash = strchr(path + 1, '/'); slash; slash = strchr(slash + 1, '/')) {
    *slash = 0;
    if (access(path, F_OK) && mkdir(path, 0777) && errno != EEXIST)
      return -1;
    *slash = '/';
  }
  return open(directory, O_PATH | O_DIRECTORY | O_CLOEXEC);
}

// Returns 0 or an error number.
static int write_into(int directory, const Table *edges) {
  static Output out;
  struct timespec now;
  clock_gettime(CLOCK_REALTIME, &now);
  char name[64], temporary[80];
  snprintf(name, sizeof name, "%lld.%09ld-%d" PROFILE_SUFFIX, (long long)now.tv_sec, now.tv_nsec,
           getpid());
  snprintf(temporary, sizeof temporary, ".%s.part", name);
  out.file = openat(directory, temporary, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
  if (out.file < 0)
    return errno;
  out.error = 0;
  put_run(&out, edges);
  if (close(out.file) && !out.error)
    out.error = errno;
  if (!out.error && renameat(directory, temporary, directory, name))
    out.error = errno;
  if (out.error)
    unlinkat(directory, temporary, 0);
  return out.error;
}

static void save(const char *path, const Table *edges) {
  int directory = open_directory(path);
  int error = directory < 0 ? errno : write_into(directory, edges);
  if (directory >= 0)
    close(directory);
  if (error)
    dprintf(STDERR_FILENO, "pcc: warning: no profile was written to %s: %s\n", path,
            strerror(error));
}

static bool is_first_with_its_directory(const Unit *unit) {
  const Unit *first = pccprof_units;
  while (strcmp(first->directory, unit->directory) != 0)
    first = first->next;
  return first == unit;
}

// What has been counted belongs to the parent process, or to a file that is written.
static void forget_counts(void) {
  profiled_process = getpid();
  pccprof_forget_edges();
  for (size_t number = 0; number < pccprof_frame_count; ++number) {
    Frame *frame = pccprof_frames[number];
    const pcc_function *function = frame->function;
    // A loop's times stay: they tell whether a later read is of its last iteration's writes.
    for (size_t i = 0; i < function->loops.count; ++i) {
      LoopCounters *loop = loop_counters(frame, i);
      loop->iterations_at_header -= iterations_of(frame, i);
      loop->entries = loop->longest = loop->iterations_before_entry = 0;
    }
    memset(&frame->words[word_of_block(0)], 0, function->blocks.count * sizeof *frame->words);
    for (size_t i = 0; i < function->calls; ++i) {
      CallCounters *call = call_counters(frame, i);
      call->made = call->answered = call->cycles = 0;
    }
  }
}

static void write_profile(void) {
  static bool writing;
  // The child of vfork shares its parent's counts.
  if (getpid() != profiled_process || __atomic_exchange_n(&writing, true, __ATOMIC_ACQUIRE))
    return;
  int saved_errno = errno;
  struct sigaction old_action;
  sigaction(SIGXFSZ, &(struct sigaction){.sa_handler = SIG_IGN}, &old_action);
  Table edges = pccprof_edges();
  if (*chosen_directory)
    save(chosen_directory, &edges);
  for (const Unit *unit = pccprof_units; unit && !*chosen_directory; unit = unit->next)
    if (is_first_with_its_directory(unit))
      save(unit->directory, &edges);
  sigaction(SIGXFSZ, &old_action, NULL);
  errno = saved_errno;
  __atomic_store_n(&writing, false, __ATOMIC_RELEASE);
}

__attribute__((destructor(101))) static void write_at_exit(void) { write_profile(); }

// Before _exit or exec, which run no destructors. The latter may fail and return.
HOOK void __pccprof_flush(void) {
  write_profile();
  if (getpid() == profiled_process)
    forget_counts();
}

void pccprof_start_writer(void) {
  int saved_errno = errno;
  profiled_process = getpid();
  pthread_atfork(NULL, NULL, forget_counts);
  const char *chosen = secure_getenv("PCC_PROFILE_DIR");
  if (chosen && *chosen) {
    // The program may change its working directory.
    size_t length = *chosen != '/' && getcwd(chosen_directory, PATH_MAX - 1)
                        ? strlen(strcat(chosen_directory, "/"))
                        : 0;
    snprintf(chosen_directory + length, PATH_MAX - length, "%s", chosen);
  }
  errno = saved_errno;
}
