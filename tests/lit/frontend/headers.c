// A header's loop is one site however often it is included; system headers have none.
// RUN: %loops %s -I %S/Inputs | FileCheck %s
// RUN: %loops %s -isystem %S/Inputs | count 0
// CHECK: twice.h:2: ok; for in first [first second]
// CHECK: twice.h:5: directive-in-loop; for in second [second]
#define NAME first
#include <twice.h>
#undef NAME
#define NAME second
#define SECOND 1
#include <twice.h>
