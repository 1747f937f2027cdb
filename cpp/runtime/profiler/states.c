// Cells share their states, so an access is one look-up, and dependences are worked out at the end
// from the transitions that were taken.
#include "runtime.h"

#include <string.h>

// The accesses to a cell that a later access can depend on.
typedef struct {
  uint32_t storage, writer;
  uint32_t reader;  // the last since that write
  uint32_t earlier; // the EarlierRead of the highest zone
} State;

// What a site does to cells in one state, whose last access and write lie in given zones. The top
// bit of `outcome` is set while it has read only what a finished loop wrote in its last iteration.
typedef struct {
  uint64_t key, outcome;
} Transition;
static const uint64_t WATCHED = (uint64_t)1 << 63;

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

Shortcut (*pccprof_shortcuts)[SHORTCUTS];
static Transition *transitions;
static size_t transition_count, transition_capacity = 1024;
static Pool states, earlier_reads;

void pccprof_start_states(void) {
  states.records = pccprof_reserve(STATES * sizeof *states.records);
  earlier_reads.records = pccprof_reserve(STATES * sizeof *earlier_reads.records);
  transitions = pccprof_reserve(transition_capacity * sizeof(Transition));
  pccprof_shortcuts = pccprof_reserve(sizeof *pccprof_shortcuts << SITE_BITS);
}

static uint32_t intern(Pool *pool, const void *record) {
  if (pool->numbers.count + 1 == STATES) {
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

static uint64_t encode(uint64_t site, uint64_t state_and_writes, uint64_t read_zone,
                       uint64_t write_zone) {
  return ((site << 1 << STATE_BITS | state_and_writes) * ZONES + read_zone) * ZONES + write_zone;
}

static Step decode(uint64_t key) {
  Step step = {.write_zone = key % ZONES, .read_zone = key / ZONES % ZONES};
  key >>= 2 * ZONE_BITS;
  memcpy(&step.before, states.records[key % STATES], sizeof step.before);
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
  for (size_t place = add_to_checksum(0, key) >> 20;; ++place) {
    Transition *found = &transitions[place & (transition_capacity - 1)];
    if (found->key == key || !found->key)
      return found;
  }
}

static void grow_transitions(void) {
  Transition *old = transitions;
  size_t capacity = transition_capacity;
  __atomic_store_n(&transitions, pccprof_reserve(2 * capacity * sizeof *old), __ATOMIC_SEQ_CST);
  __atomic_store_n(&transition_capacity, 2 * capacity, __ATOMIC_SEQ_CST);
  for (size_t place = 0; place < capacity; ++place)
    if (old[place].key)
      *probe(old[place].key) = old[place];
  pccprof_discard(old, capacity * sizeof *old);
}

__attribute__((noinline)) static Transition *new_transition(uint64_t key) {
  if (2 * ++transition_count > transition_capacity)
    grow_transitions();
  Step step = decode(key);
  Transition *made = probe(key);
  *made = (Transition){key, next_state(&step)};
  if (!step.writes && pccprof_start_watch(key, step.before.writer, (step.write_zone + 1) / 2))
    made->outcome |= WATCHED;
  return made;
}

static uint64_t key_of(uint32_t site, const Shortcut *shortcut) {
  return encode(site, shortcut->state_and_writes, shortcut->accessed_from, shortcut->written_from);
}

// A transition's count moves into its shortcut, and back.
static void replace_rarest_shortcut(SiteWord site, Transition *with) {
  Shortcut *all = pccprof_shortcuts[site >> ZONE_BITS], *rarest = &all[SHORTCUTS - 1];
  if (rarest->accessed_to)
    probe(key_of(site >> ZONE_BITS, rarest))->outcome = rarest->outcome;
  Step step = decode(with->key);
  uint32_t top = site % ZONES;
  *rarest = (Shortcut){(with->key >> 2 * ZONE_BITS) % (2 * STATES),
                       step.read_zone,
                       step.read_zone == top ? END_OF_TIME : step.read_zone + 1,
                       step.write_zone,
                       step.write_zone == top ? END_OF_TIME : step.write_zone + 1,
                       with->outcome};
  with->outcome %= STATES;
}

static void sort_shortcuts(Shortcut *all) {
  for (int i = SHORTCUTS - 1; i > 0; --i)
    if (all[i].outcome > all[i - 1].outcome || (all[i].accessed_to && !all[i - 1].accessed_to)) {
      Shortcut rarer = all[i - 1];
      all[i - 1] = all[i];
      all[i] = rarer;
    }
}

void pccprof_visit(SiteWord site, Cell *cell, bool writes) {
  size_t zone = (size_t)site % ZONES;
  while (cell->accessed < pccprof_bounds[zone])
    --zone;
  size_t read_zone = zone;
  while (cell->written < pccprof_bounds[zone])
    --zone;
  uint64_t key =
      encode(site >> ZONE_BITS, writes * STATES + cell->accessed % STATES, read_zone, zone);
  Transition *transition = probe(key);
  if (!transition->key)
    transition = new_transition(key);
  if (transition->outcome & WATCHED && !pccprof_keep_watch(key, cell->written))
    transition->outcome &= ~WATCHED;
  take_transition(&transition->outcome, cell, writes);

  // Looking now and then, and asking for a clear lead, keeps two rivals from taking turns.
  enum { PERIOD = 16 };
  uint64_t count = transition->outcome >> STATE_BITS;
  if (transition->outcome & WATCHED || count % PERIOD)
    return;
  Shortcut *all = pccprof_shortcuts[site >> ZONE_BITS];
  sort_shortcuts(all);
  if (count - count / 4 > all[SHORTCUTS - 1].outcome >> STATE_BITS) {
    replace_rarest_shortcut(site, transition);
    sort_shortcuts(all);
  }
}

static void add_edge(Table *edges, RunEdge edge, uint32_t source, uint8_t kind, uint8_t zone) {
  if (!source || !edge.count)
    return;
  edge.source = source;
  edge.kind = kind;
  edge.zone = zone;
  uint64_t key[2];
  memcpy(key, &edge, sizeof key);
  *pccprof_slot(edges, key[0], key[1]) += edge.count;
}

static uint64_t count_of(const Transition *taken) { return taken->outcome % WATCHED >> STATE_BITS; }

static void add_edges(Table *edges, const Transition *taken) {
  Step decoded = decode(taken->key), *step = &decoded;
  RunEdge edge = {.sink = step->site, .storage = step->before.storage, .count = count_of(taken)};
  if (taken->outcome & WATCHED)
    edge.late_depth = pccprof_late_depth(taken->key);
  add_edge(edges, edge, step->before.writer, step->writes ? PCC_WAW : PCC_RAW, step->write_zone);
  if (!step->writes)
    return;
  add_edge(edges, edge, step->before.reader, PCC_WAR, step->read_zone);
  for (uint32_t read = reads_in_lower_zones(step); read; read = earlier_read(read).outer)
    add_edge(edges, edge, earlier_read(read).site, PCC_WAR, earlier_read(read).zone);
}

// Where the transition's count is kept.
static uint64_t *outcome_of(Transition *transition) {
  uint32_t site = decode(transition->key).site;
  for (Shortcut *kept = pccprof_shortcuts[site]; kept < pccprof_shortcuts[site + 1]; ++kept)
    if (kept->accessed_to && key_of(site, kept) == transition->key)
      return &kept->outcome;
  return &transition->outcome;
}

Table pccprof_edges(void) {
  Table edges = {0};
  size_t capacity = __atomic_load_n(&transition_capacity, __ATOMIC_SEQ_CST);
  Transition *all = __atomic_load_n(&transitions, __ATOMIC_SEQ_CST);
  for (Transition *known = all; known < all + capacity; ++known)
    if (known->key)
      add_edges(&edges, &(Transition){known->key, *outcome_of(known)});
  return edges;
}

void pccprof_forget_edges(void) {
  for (Transition *known = transitions; known < transitions + transition_capacity; ++known)
    if (known->key)
      *outcome_of(known) &= WATCHED | (STATES - 1);
}
