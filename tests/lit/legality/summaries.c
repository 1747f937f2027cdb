// Every field of a summary survives being saved and loaded.
// RUN: %emit_ir %s | %opt -passes='print<function-summaries>' -disable-output | FileCheck %s

double sqrt(double);
void unseen(double *);
double total, cell, *cursor = &cell;
void odd(double *, double *, int);

// The write to `a` is found only by going round the cycle, where the arguments change places.
// CHECK:      even: {"calls":{{\[}}["odd",true]],
// CHECK-SAME: "effects":{{\[\[}}[0,1,"",true],[3,0,"odd",false],[0,0,"",true]],true,null],
// CHECK-SAME: "parameters":{{\[\[}}["odd",1]],{{\[}}["odd",0]],null],"replaceable":false}
void even(double *a, double *b, int n) {
  if (n)
    odd(b, a, n - 1);
}

// CHECK:      lends: {"calls":{{\[}}["unseen",false],[null,false]],
// CHECK-SAME: "effects":{{\[\[}}],false,["unknown-call","unseen"]],
// CHECK-SAME: "globals":{"total":{{\[}}["unseen",0]]},"hazard":["inline-asm",""],"overwrites":["total"]
// CHECK-SAME: "replaceable":true}
__attribute__((weak)) void lends(void (*next)(void)) {
  unseen(&total);
  next();
  total = 1;
  __asm__("pause");
}
void (*hook)(void (*)(void)) = lends;

void odd(double *a, double *b, int n) {
  *a = sqrt(n);
  even(a, b, n);
}

// CHECK: reads: {{.*}}"effects":{{\[\[}}[1,0,"cursor",false],[2,0,"",false]],false,null]
double reads(void) { return *cursor; }

// CHECK: kept: ["cell"] addressed: ["lends"]
