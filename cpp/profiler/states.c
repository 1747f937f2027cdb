// Cells share their states, so an access is one look-up, and dependences are worked out at the end
// from the transitions that were taken.
#include "runtime.h"

#include <string.h>

// The last read in an earlier iteration of one running loop. A write depends on one for each loop.
typedef struct {
  uint32_t site, zone;
  uint32_t outer; // the next, in a lower zone
  uint32_t unused;
} EarlierRead;

// Distinct records of two words, numbered from 1. Number 0 is all zero.
typedef struct {
  Table numbers;
  uint64_t (*records)[2];
} Pool;

typedef struct {
  uint32_t site, read_zone, write_zone;
  bool writes;
  State before;
} Step;

// The innermost of the writer's finished loops from whose last iteration a transition has always
// read.
typedef struct {
  RunningLoop loop;
  uint32_t writer, depth, common_depth;
} Watch;

enum { MOST_STATES = 1 << STATE_BITS, ZONES = 1 << ZONE_BITS, FIRST_TRANSITION_BITS = 10 };

Transition *pccprof_transitions;
unsigned pccprof_transition_shift = 64 - FIRST_TRANSITION_BITS;
static size_t transition_count;
static Pool states, earlier_reads;
static Table watches;

static size_t transition_capacity(void) { return (size_t)1 << (64 - pccprof_transition_shift); }

void pccprof_start_states(void) {
  states.records = pccprof_reserve(MOST_STATES * sizeof *states.records);
  earlier_reads.records = pccprof_reserve(MOST_STATES * sizeof *earlier_reads.records);
  pccprof_transitions = pccprof_reserve(transition_capacity() * sizeof(Transition));
}

static uint32_t intern(Pool *pool, const void *record) {
  if (pool->numbers.count + 1 == MOST_STATES) {
    pccprof_exhausted = true;
    return 0;
  }
  uint64_t words[2];
  memcpy(words, record, sizeof words);
  uint64_t *number = pccprof_slot(&pool->numbers, words[0], words[1]);
  if (!*number) {
    *number = pool->numbers.count;
    memcpy(pool->records[*number], words, sizeof words);
  }
  return *number;
}

static EarlierRead earlier_read(uint32_t number) {
  EarlierRead read;
  memcpy(&read, earlier_reads.records[number], sizeof read);
  return read;
}

uint32_t pccprof_fresh_state(const Unit *unit, uint32_t storage) {
  uint32_t *state = &unit->fresh_states[storage];
  if (!*state)
    *state = intern(&states, &(State){.storage = unit->first_storage + storage});
  return *state;
}

static Step decode(uint64_t key) {
  Step step = {.write_zone = key % ZONES, .read_zone = key / ZONES % ZONES};
  key >>= 2 * ZONE_BITS;
  memcpy(&step.before, states.records[key % MOST_STATES], sizeof step.before);
  step.writes = key >> STATE_BITS & 1;
  step.site = key >> STATE_BITS >> 1;
  return step;
}

// Bounds up to the last read's zone are as they were then. The reads above have joined that zone.
static uint32_t reads_in_lower_zones(const Step *step) {
  uint32_t number = step->before.earlier;
  while (number && earlier_read(number).zone >= step->read_zone)
    number = earlier_read(number).outer;
  return number;
}

static uint32_t next_state(const Step *step) {
  State before = step->before;
  if (step->writes)
    return intern(&states, &(State){.storage = before.storage, .writer = step->site});
  uint32_t earlier = reads_in_lower_zones(step);
  if (before.reader && step->read_zone % 2)
    earlier = intern(&earlier_reads, &(EarlierRead){before.reader, step->read_zone, earlier, 0});
  return intern(&states, &(State){before.storage, before.writer, step->site, earlier});
}

static Transition *probe(uint64_t key) {
  for (size_t place = home_of_transition(key);; ++place) {
    Transition *found = &pccprof_transitions[place & (transition_capacity() - 1)];
    if (found->key == key || !found->key)
      return found;
  }
}

static void grow_transitions(void) {
  Transition *old = pccprof_transitions;
  size_t capacity = transition_capacity();
  __atomic_store_n(&pccprof_transitions, pccprof_reserve(2 * capacity * sizeof *old),
                   __ATOMIC_SEQ_CST);
  __atomic_sub_fetch(&pccprof_transition_shift, 1, __ATOMIC_SEQ_CST);
  for (size_t place = 0; place < capacity; ++place)
    if (old[place].key)
      *probe(old[place].key) = old[place];
  pccprof_discard(old, capacity * sizeof *old);
}

// Two busy transitions with one home push each other out, so a table stays sparse while it can.
static bool is_crowded(void) {
  enum { SMALL_TABLE = 1 << 17 };
  return transition_count * (transition_capacity() < SMALL_TABLE ? 16 : 2) >= transition_capacity();
}

static Watch *watch_of(uint64_t key) { return (Watch *)*pccprof_slot(&watches, key, 0); }

static void start_watching(Transition *transition, const Step *step) {
  uint32_t writer = step->before.writer, common_depth = (step->write_zone + 1) / 2;
  unsigned depth = writer && !step->writes ? pccprof_depth_of(writer) : 0;
  if (depth <= common_depth)
    return;
  Watch *watch = pccprof_allocate(sizeof *watch);
  *watch = (Watch){pccprof_loop_around(writer, depth), writer, depth, common_depth};
  *pccprof_slot(&watches, transition->key, 0) = (uintptr_t)watch;
  transition->outcome |= WATCHED;
}

// A loop that ends at its condition reaches its header once more than its body.
static uint64_t start_of_last_iteration(RunningLoop loop) {
  return *loop.iterations == loop.counters->iterations_at_header
             ? loop.counters->previous_header_time
             : loop.counters->header_time;
}

static void keep_watch(Transition *transition, uint64_t written) {
  Watch *watch = watch_of(transition->key);
  while (watch && written < start_of_last_iteration(watch->loop)) {
    if (--watch->depth == watch->common_depth) {
      transition->outcome &= ~WATCHED;
      return;
    }
    watch->loop = pccprof_loop_around(watch->writer, watch->depth);
  }
}

Transition *pccprof_transition(uint64_t key, uint64_t written) {
  Transition *found = probe(key);
  if (!found->key) {
    if (is_crowded()) {
      grow_transitions();
      found = probe(key);
    }
    Step step = decode(key);
    *found = (Transition){key, next_state(&step)};
    start_watching(found, &step);
    ++transition_count;
  }
  if (found->outcome & WATCHED)
    keep_watch(found, written);
  Transition *home = &pccprof_transitions[home_of_transition(key)], wanted = *found;
  *found = *home;
  *home = wanted;
  return home;
}

static void add_edge(Table *edges, RunEdge edge, uint32_t source, uint8_t kind, uint8_t zone) {
  if (!source)
    return;
  edge.source = source;
  edge.kind = kind;
  edge.zone = zone;
  uint64_t key[2];
  memcpy(key, &edge, sizeof key);
  *pccprof_slot(edges, key[0], key[1]) += edge.count;
}

static uint64_t count_of(const Transition *taken) { return taken->outcome % WATCHED >> STATE_BITS; }

static void add_edges(Table *edges, const Transition *taken, const Step *step) {
  RunEdge edge = {.sink = step->site, .storage = step->before.storage, .count = count_of(taken)};
  if (taken->outcome & WATCHED && watch_of(taken->key))
    edge.late_depth = watch_of(taken->key)->depth;
  add_edge(edges, edge, step->before.writer, step->writes ? PCC_WAW : PCC_RAW, step->write_zone);
  if (!step->writes)
    return;
  add_edge(edges, edge, step->before.reader, PCC_WAR, step->read_zone);
  for (uint32_t read = reads_in_lower_zones(step); read; read = earlier_read(read).outer)
    add_edge(edges, edge, earlier_read(read).site, PCC_WAR, earlier_read(read).zone);
}

Table pccprof_edges(void) {
  Table edges = {0};
  size_t capacity = transition_capacity();
  const Transition *all = __atomic_load_n(&pccprof_transitions, __ATOMIC_SEQ_CST);
  for (const Transition *taken = all; taken < all + capacity; ++taken)
    if (count_of(taken)) {
      Step step = decode(taken->key);
      add_edges(&edges, taken, &step);
    }
  return edges;
}

void pccprof_forget_edges(void) {
  for (size_t place = 0; place < transition_capacity(); ++place)
    if (count_of(&pccprof_transitions[place]))
      pccprof_transitions[place].outcome &= WATCHED | (MOST_STATES - 1);
}
