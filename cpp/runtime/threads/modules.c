// Tells the libraries' functions from those that a dynamically linked program defines itself.
#include "elf_tables.h"
#include "process.h"

#include <link.h>
#include <stdlib.h>

static int find_module(struct dl_phdr_info *module, size_t unused, void *address) {
  for (int i = 0; i < module->dlpi_phnum; ++i) {
    const ElfW(Phdr) *segment = &module->dlpi_phdr[i];
    uintptr_t offset = *(uintptr_t *)address - module->dlpi_addr - segment->p_vaddr;
    if (segment->p_type == PT_LOAD && offset < segment->p_memsz) {
      *(const void **)address = module->dlpi_phdr;
      return true;
    }
  }
  return false;
}

bool __pcc_share_module(const void *one, const void *other) {
  return dl_iterate_phdr(find_module, &one) && dl_iterate_phdr(find_module, &other) && one == other;
}

bool __pcc_is_glibcs(const void *function) {
  return __pcc_share_module(function, __ctype_get_mb_cur_max);
}

bool __pcc_is_programs(const void *function) {
  return __pcc_is_in_executable(function) || __pcc_share_module(function, find_module);
}

bool __pcc_is_imported(const char *names) {
  return __pcc_imports(__pcc_executable(), &names, 1) ||
         (__pcc_program(IS_LIBRARY) && __pcc_imports(__pcc_own_library(), &names, 1));
}
