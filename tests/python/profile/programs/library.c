void add_to(long *sum, long amount) {
  *sum += amount; // @store
}
