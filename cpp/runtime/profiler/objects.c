// Where objects begin and end. A new object depends on nothing that had its address before.
#include "runtime.h"

static Table heap_sizes;

static uint64_t *size_of(uintptr_t address) { return pccprof_slot(&heap_sizes, address, 0); }

HOOK void __pccprof_declare(SiteWord frame, uintptr_t address, size_t size,
                            const Registration *owner, uint32_t storage) {
  if (frame >= 0)
    pccprof_renew(address, size, pccprof_fresh_state(owner->unit, storage));
}

HOOK void __pccprof_allocated(SiteWord site, uintptr_t address, size_t size,
                              const Registration *owner, uint32_t storage) {
  if (site < 0 || !address)
    return;
  *size_of(address) = size;
  __pccprof_declare(site, address, size, owner, storage);
}

// Freeing conflicts with every earlier access, as a write would.
HOOK void __pccprof_release(SiteWord site, uintptr_t address) {
  if (site < 0 || !address)
    return;
  // Of an object that uninstrumented code allocated, only the first byte is known.
  size_t size = *size_of(address) ? *size_of(address) : 1;
  *size_of(address) = 0;
  pccprof_write_used(site, address, size);
  pccprof_renew(address, size, 0);
}

HOOK void __pccprof_reallocated(SiteWord site, uintptr_t address, size_t size,
                                const Registration *owner, uint32_t storage, uintptr_t old) {
  if (site < 0 || (!address && size))
    return;
  size_t old_size = old ? *size_of(old) : 0, kept = size < old_size ? size : old_size;
  if (address && address == old && kept) {
    // Visiting every byte would make an array that grows in small steps take quadratic time.
    pccprof_touch(site, address, kept < sizeof(void *) ? kept : sizeof(void *), true);
    __pccprof_declare(site, address + kept, size - kept, owner, storage);
    *size_of(address) = size;
    return;
  }
  pccprof_touch(site, old, kept, false);
  __pccprof_release(site, old);
  __pccprof_allocated(site, address, size, owner, storage);
  pccprof_touch(site, address, kept, true);
}
