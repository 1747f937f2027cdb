// A head or a body may run past the loop's exit, or on stale data. So for the length of an attempt,
// their faults only end the stage.
#include "ordered.h"

#include <stdatomic.h>
#include <ucontext.h>

static const Attempt *_Atomic catching;

static void land(WayOut *way_out) {
  __asm__ volatile("emms"); // the stage may have left numbers on the x87 stack
  __builtin_longjmp(way_out->registers, 1);
}

static WayOut *own_way_out(void) {
  const Attempt *attempt = catching;
  for (int number = 0; number < attempt->threads; ++number) {
    const Runner *runner = &attempt->runners[number];
    if (runner->thread == own_thread() && runner->way_out)
      return runner->way_out;
  }
  return NULL;
}

// The handler returns to `land`, so that the kernel puts back all else that it changed for it.
void __pcc_return_to(WayOut *way_out, void *context) {
  greg_t *registers = ((ucontext_t *)context)->uc_mcontext.gregs;
  registers[REG_RIP] = (greg_t)land;
  registers[REG_RDI] = (greg_t)way_out;
  registers[REG_RSP] = (greg_t)(way_out->stack - sizeof(void *)); // as after a call
}

static bool end_stage(void *context) {
  WayOut *way_out = own_way_out();
  if (way_out)
    __pcc_return_to(way_out, context);
  return way_out;
}

bool __pcc_guard_stages(const Attempt *attempt) {
  catching = attempt;
  return __pcc_catch_faults((Catcher){end_stage, SIGNAL_BIT(SIGSEGV) | SIGNAL_BIT(SIGBUS),
                                      attempt->loop->__flags & __pcc_unbounded_calls});
}

Exposure __pcc_expose_runner(Runner *runner) {
  atomic_store_explicit(&runner->thread, own_thread(), memory_order_relaxed);
  return __pcc_expose_thread(runner == catching->runners);
}

int __pcc_run_guarded(Runner *runner, __pcc_stage *stage, __pcc_block *block) {
  WayOut way_out = {.stack = (char *)__builtin_frame_address(0) - GUARDED_FRAME_SIZE};
  if (__builtin_setjmp(way_out.registers)) {
    runner->way_out = NULL;
    return FAULTED;
  }
  atomic_store_explicit(&runner->way_out, &way_out, memory_order_release);
  int cause = stage(block);
  atomic_store_explicit(&runner->way_out, NULL, memory_order_release);
  return cause;
}
