// What the modules of a dynamically linked program define and need. A list is names between spaces.
#ifndef PCC_ELF_TABLES_H
#define PCC_ELF_TABLES_H

#include "system.h"

typedef struct {
  const void *entries; // its dynamic section
  uintptr_t base;
} Module;

unsigned long __getauxval(unsigned long kind);

bool __pcc_is_static(void); // if so, the rest has no meaning
bool __pcc_is_in_executable(const void *address);
Module __pcc_executable(void);
Module __pcc_own_library(void);
// Bit n tells whether the module needs a function of list n from another. There are at most 16.
unsigned __pcc_imports(Module module, const char *const *lists, int list_count);
bool __pcc_needs_only(Module module, const char *libraries);

// Weak references add nothing to a link, and are not taken for the program's own imports.
#define WEAK_FUNCTION(name) extern char weak_##name __asm__(#name) __attribute__((weak));
#define ADDRESS(name) &weak_##name,

// modules.c
bool __pcc_share_module(const void *one, const void *other);
bool __pcc_is_glibcs(const void *function);
bool __pcc_is_programs(const void *function); // in the executable or in this library
bool __pcc_is_imported(const char *names);    // by the executable or by this library

#endif
