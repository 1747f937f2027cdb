// Units, calls and loops. A site's number tells which loops are running, so nothing need be
// popped, and exceptions and longjmp leave nothing behind.
#include "runtime.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>
#include <x86intrin.h>

enum { MOST_SITES = 1 << SITE_BITS, MOST_RECURSIVE_FRAMES = 2000, TICK = 1 << STATE_BITS };
static const SiteWord MUTED = INT64_MIN;

Unit *pccprof_units;
Frame **pccprof_frames;
size_t pccprof_frame_count;
bool pccprof_exhausted;
uint64_t pccprof_clock = TICK, pccprof_bounds[ZONES] = {[END_OF_TIME] = UINT64_MAX};

// The call that the profiled thread has made and instrumented code has not answered. A function
// that is entered with none runs on another thread, or in a signal handler.
static _Thread_local CallCounters *volatile open_call __attribute__((tls_model("initial-exec")));
static CallCounters start_of_program;
// When uninstrumented code took over, or 0 if that is not being timed.
static uint64_t left_at;

static uint32_t site_number(SiteWord site) { return site >> ZONE_BITS; }
static uint32_t top_zone(SiteWord site) { return site % (1 << ZONE_BITS); }

static void *copy_of(const void *bytes, size_t size) {
  return memcpy(pccprof_reserve(size), bytes, size);
}

// Copies what it keeps, since a library may be unloaded.
HOOK void __pccprof_register(Registration *registration) {
  static Unit **end = &pccprof_units;
  static uint32_t units, storages;
  if (registration->version != PROFILE_VERSION) {
    dprintf(STDERR_FILENO, "pcc: warning: code from another version of pcc is not profiled\n");
    return;
  }
  if (!units) {
    pccprof_frames = pccprof_reserve(MOST_SITES * sizeof *pccprof_frames);
    pccprof_start_states();
    pccprof_start_writer();
    start_of_program.target = &start_of_program;
    open_call = &start_of_program;
  }
  Unit *unit = pccprof_reserve(sizeof *unit);
  unit->size = view_unit(registration->description, &unit->view);
  unit->description = copy_of(registration->description, unit->size);
  view_unit(unit->description, &unit->view);
  unit->directory = copy_of(registration->directory, strlen(registration->directory) + 1);
  unit->number = units++;
  unit->first_storage = storages + 1;
  storages += unit->view.counts.storages;
  unit->ran_muted = pccprof_reserve(unit->view.counts.functions + 1);
  unit->fresh_states = pccprof_reserve((unit->view.counts.storages + 1) * sizeof(uint32_t));
  __atomic_store_n(end, unit, __ATOMIC_RELEASE);
  end = &unit->next;
  registration->unit = unit;

  // A library that another thread loads must leave the shadow alone.
  for (size_t i = 0; open_call && i < registration->global_count; ++i) {
    GlobalExtent global = registration->globals[i];
    pccprof_renew((uintptr_t)global.address, global.size,
                  pccprof_fresh_state(unit, global.storage));
  }
}

static const Frame *frame_of(uint32_t site) {
  size_t low = 0, high = pccprof_frame_count;
  while (high - low > 1) {
    size_t middle = (low + high) / 2;
    if (site_number(pccprof_frames[middle]->words[0]) <= site)
      low = middle;
    else
      high = middle;
  }
  return pccprof_frames[low];
}

// Returns the frame's own loops around a site, innermost first.
static size_t own_loops(const Frame *frame, uint32_t site, uint32_t loops[DEEPEST_IN_FUNCTION]) {
  const pcc_unit *unit = &frame->unit->view;
  const pcc_site *sites = &unit->sites[frame->function->sites.first];
  size_t count = 0;
  uint32_t loop = unit->blocks[sites[site - site_number(frame->words[0])].block].loop;
  for (; frame->kind == FRAME_EXACT && loop != PCC_NONE; loop = unit->loops[loop].parent)
    loops[count++] = loop;
  return count;
}

unsigned pccprof_depth_of(uint32_t site) {
  uint32_t loops[DEEPEST_IN_FUNCTION];
  return top_zone(frame_of(site)->words[0]) / 2 + own_loops(frame_of(site), site, loops);
}

RunningLoop pccprof_loop_around(uint32_t site, unsigned depth) {
  const Frame *frame = frame_of(site);
  if (2 * depth <= top_zone(frame->words[0]))
    return pccprof_loop_around(frame->context, depth);
  uint32_t loops[DEEPEST_IN_FUNCTION];
  uint32_t loop = loops[own_loops(frame, site, loops) + top_zone(frame->words[0]) / 2 - depth];
  const pcc_function *function = frame->function;
  uint32_t body = frame->unit->view.loops[loop].body;
  return (RunningLoop){
      (const LoopCounters *)&frame->words[word_of_loop(function, loop - function->loops.first)],
      &frame->words[word_of_block(body - function->blocks.first)]};
}

static bool is_running(const pcc_function *function, uint32_t context) {
  for (; context; context = frame_of(context)->context)
    if (frame_of(context)->function == function)
      return true;
  return false;
}

// Returns NULL if no site numbers are left.
static Frame *frame_under(SiteWord call, const Unit *unit, const pcc_function *function) {
  static Table frames;
  static uint32_t next_site = 1, recursive_frames;
  uint32_t context = site_number(call), zone = top_zone(call), kind = FRAME_EXACT;
  if (context) {
    const Frame *caller = frame_of(context);
    kind = caller->kind;
    if (kind == FRAME_SATURATED || zone == top_zone(caller->words[0])) {
      context = caller->context;
      zone = top_zone(caller->words[0]);
    }
  }
  uint64_t *slot = pccprof_slot(&frames, (uintptr_t)function, (uint64_t)context << 1 | kind);
  if (*slot)
    return (Frame *)*slot;
  if (function->sites.count >= MOST_SITES - next_site || pccprof_frame_count == MOST_SITES) {
    pccprof_exhausted = true;
    return NULL;
  }
  if (zone > 2 * DEEPEST_CALL || next_site > MOST_SITES / 2 ||
      (is_running(function, context) && ++recursive_frames > MOST_RECURSIVE_FRAMES))
    kind = FRAME_SATURATED;
  Frame *frame = pccprof_allocate(sizeof *frame + 8 * word_of_call(function, function->calls));
  *frame = (Frame){unit, function, context, kind};
  frame->words[0] = (uint64_t)next_site << ZONE_BITS | zone;
  next_site += function->sites.count;
  pccprof_frames[pccprof_frame_count] = frame;
  __atomic_add_fetch(&pccprof_frame_count, 1, __ATOMIC_RELEASE);
  *slot = (uintptr_t)frame;
  return frame;
}

static void stop_timing(CallCounters *call) {
  if (left_at)
    call->cycles += __rdtsc() - left_at;
  left_at = 0;
}

typedef struct {
  uint64_t *words;
  CallCounters *interrupted; // the call whose uninstrumented callee has called back
} Activation;

__attribute__((noinline)) static Activation enter_slowly(const Registration *owner, uint32_t index,
                                                         const void *self) {
  CallCounters *call = open_call, *interrupted = call;
  open_call = NULL;
  const Unit *unit = owner->unit;
  // Only a signal can come between a direct call and its callee.
  if (call && unit && (call->target || !self)) {
    const pcc_function *function = &unit->view.functions[index];
    if (!call->last_callee || call->last_callee->function != function)
      call->last_callee = frame_under(call->site, unit, function);
    if (call->target == self) {
      ++call->answered;
      interrupted = NULL;
    } else {
      stop_timing(call);
    }
    if (call->last_callee)
      return (Activation){call->last_callee->words, interrupted};
  }
  if (unit)
    unit->ran_muted[index] = true;
  owner->muted_words[0] = MUTED;
  return (Activation){owner->muted_words, interrupted};
}

// `self` is the function's address, or NULL if only direct calls from its unit can reach it.
HOOK Activation __pccprof_enter(const Registration *owner, uint32_t index, const void *self) {
  CallCounters *call = open_call;
  Frame *last = call && call->target == self && owner->unit ? call->last_callee : NULL;
  if (!last || last->function != &owner->unit->view.functions[index])
    return enter_slowly(owner, index, self);
  open_call = NULL;
  ++call->answered;
  return (Activation){last->words, NULL};
}

HOOK void __pccprof_leave(CallCounters *interrupted) {
  if (interrupted)
    left_at = __rdtsc();
  open_call = interrupted;
}

HOOK void __pccprof_call(SiteWord site, CallCounters *call, const void *target) {
  if (site < 0)
    return;
  left_at = target && (!call->made || call->made != call->answered) ? __rdtsc() : 0;
  ++call->made;
  call->site = site;
  call->target = target;
  __atomic_signal_fence(__ATOMIC_SEQ_CST);
  open_call = call;
}

// After a call that uninstrumented code may have answered, and where an exception lands.
HOOK void __pccprof_returned(void) {
  CallCounters *call = open_call;
  open_call = NULL;
  if (call)
    stop_timing(call);
}

// At a loop's header. `iterations` is the count of its body.
HOOK void __pccprof_iterate(SiteWord site, uint64_t enters, LoopCounters *loop,
                            const uint64_t *iterations) {
  if (site < 0)
    return;
  pccprof_clock += TICK;
  pccprof_exhausted |= !pccprof_clock;
  pccprof_bounds[top_zone(site)] = pccprof_clock;
  loop->previous_header_time = loop->header_time;
  loop->header_time = pccprof_clock;
  loop->iterations_at_header = *iterations;
  if (!enters)
    return;
  pccprof_bounds[top_zone(site) - 1] = pccprof_clock;
  ++loop->entries;
  if (*iterations - loop->iterations_before_entry > loop->longest)
    loop->longest = *iterations - loop->iterations_before_entry;
  loop->iterations_before_entry = *iterations;
}
