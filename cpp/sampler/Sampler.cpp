#include "Sampler.h"
#include "Unwinding.h"

#include <csignal>
#include <fcntl.h>
#include <random>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>

using namespace llvm;

namespace pcc::sampler {
namespace {

constexpr int64_t Second = 1'000'000'000;

int64_t timeOn(clockid_t Clock) {
  timespec Now;
  clock_gettime(Clock, &Now);
  return Now.tv_sec * Second + Now.tv_nsec;
}

/// The start of a thread's file in /proc, or nothing.
std::string procFile(pid_t Thread, const char *Name) {
  std::string Number = std::to_string(Thread), Text(512, '\0');
  int File = open(("/proc/" + Number + "/task/" + Number + "/" + Name).c_str(), O_RDONLY);
  Text.resize(std::max<ssize_t>(0, read(File, Text.data(), Text.size())));
  close(File);
  return Text;
}

int64_t leadingNumber(StringRef Text) {
  int64_t Number = 0;
  Text.ltrim().consumeInteger(10, Number);
  return Number;
}

bool isRunning(pid_t Thread) {
  return StringRef(procFile(Thread, "stat")).rsplit(')').second.starts_with(" R");
}

/// Whether it spins, yields, or is about to sleep for another thread. An interrupt nearly always
/// finds a spinning thread at a `pause` instruction, or just past it.
bool isWaiting(pid_t Thread, const user_regs_struct &Registers) {
  constexpr uint16_t Pause = 0x90F3;
  uint64_t Code = ptrace(PTRACE_PEEKTEXT, Thread, Registers.rip - sizeof Pause, 0);
  return Registers.orig_rax == SYS_sched_yield || Registers.orig_rax == SYS_futex ||
         uint16_t(Code) == Pause || uint16_t(Code >> 16) == Pause;
}

/// Some calls, as `epoll_wait`, fail if a stop interrupts them. This has the kernel repeat them.
void hideInterruption(pid_t Thread, user_regs_struct Registers) {
  constexpr int64_t RestartUnlessHandled = -514; // ERESTARTNOHAND
  if (int64_t(Registers.orig_rax) < 0 || int64_t(Registers.rax) != -EINTR)
    return;
  Registers.rax = RestartUnlessHandled;
  ptrace(PTRACE_SETREGS, Thread, 0, &Registers);
}

/// With a slice as long as the program's, this thread would often wake only when one of those gave
/// up its core, and the samples would gather at such places. Before Linux 6.12, sleepers come
/// first.
void askForShortSlices() {
  struct {
    uint32_t Size, Policy;
    uint64_t Flags;
    int32_t Nice;
    uint32_t Priority;
    uint64_t Slice, Deadline, Period;
  } Terms{};
  if (syscall(SYS_sched_getattr, 0, &Terms, sizeof Terms, 0))
    return;
  Terms.Slice = Second / 10'000;
  syscall(SYS_sched_setattr, 0, &Terms, 0);
}

class Tracer {
public:
  Tracer(pid_t Child, const sigset_t &Awaited, Recording &Result)
      : Child(Child), Awaited(Awaited), Result(Result) {}

  void run() {
    askForShortSlices();
    for (int64_t Next = 0;;) {
      int Status = 0;
      for (pid_t Thread = 0; (Thread = waitpid(-1, &Status, __WALL | WNOHANG));) {
        if (Thread < 0 || (Thread == Child && !WIFSTOPPED(Status))) {
          Result.Status = Status;
          return;
        }
        serve(Thread, Status);
      }
      int64_t Now = timeOn(CLOCK_MONOTONIC);
      if (Now >= Next) {
        Next = Now + nextInterval(Now);
        interruptAll();
      }
      await(Next - Now);
    }
  }

private:
  struct Traced {
    pid_t Process = 0;
    int64_t Counted = 0; ///< Its processor time at its last sample.
    bool IsInterrupted = false;
  };

  /// Long enough that sampling takes little of the time, and that a long run has few samples. It
  /// varies, so as not to fall into step with a loop.
  int64_t nextInterval(int64_t Now) {
    constexpr int64_t Shortest = Second / 1000, Longest = Second / 10;
    constexpr int64_t TimesOwnCost = 25, SamplesOfThePast = 1500;
    int64_t Spent = timeOn(CLOCK_THREAD_CPUTIME_ID);
    // Reading a file's rules happens once, and should not cause a long gap.
    int64_t Cost = std::min(Spent - std::exchange(OwnTime, Spent), 2 * UsualCost);
    UsualCost += (Cost - UsualCost) / 4;
    int64_t Wanted = std::max(TimesOwnCost * UsualCost, (Now - Start) / SamplesOfThePast);
    Interval = std::clamp(Wanted, Shortest, Longest);
    return std::uniform_int_distribution(Interval * 3 / 4, Interval * 5 / 4)(Random);
  }

  void interruptAll() {
    for (auto &[Thread, State] : Threads)
      if (!State.IsInterrupted && isRunning(Thread))
        State.IsInterrupted = !ptrace(PTRACE_INTERRUPT, Thread, 0, 0);
  }

  /// What the terminal sends has reached the child too.
  void await(int64_t Nanoseconds) {
    timespec Patience{Nanoseconds / Second, Nanoseconds % Second};
    siginfo_t Signal;
    if (sigtimedwait(&Awaited, &Signal, &Patience) > 0 && Signal.si_signo != SIGCHLD &&
        Signal.si_code != SI_KERNEL)
      kill(Child, Signal.si_signo);
  }

  void serve(pid_t Thread, int Status) {
    if (!WIFSTOPPED(Status)) {
      Threads.erase(Thread);
      return;
    }
    Traced &State = Threads[Thread];
    if (!State.Process)
      State.Process =
          pid_t(leadingNumber(StringRef(procFile(Thread, "status")).split("\nTgid:").second));
    int Event = Status >> 16, Signal = WSTOPSIG(Status);
    if (Event == PTRACE_EVENT_EXEC) {
      Spaces.erase(Thread);
      // The process's other threads have gone, not all with a report.
      std::erase_if(Threads, [&](const auto &Each) {
        return Each.first != Thread && Each.second.Process == Thread;
      });
    }
    // Any stop may take the place of the one that was asked for.
    bool IsOurs = Event == PTRACE_EVENT_STOP && Signal == SIGTRAP;
    if (std::exchange(State.IsInterrupted, false) && IsOurs)
      sample(Thread, State);
    bool IsJobControl = Event == PTRACE_EVENT_STOP && !IsOurs;
    ptrace(IsJobControl ? PTRACE_LISTEN : PTRACE_CONT, Thread, 0, long(Event ? 0 : Signal));
  }

  void sample(pid_t Thread, Traced &State) {
    user_regs_struct Registers;
    if (ptrace(PTRACE_GETREGS, Thread, 0, &Registers))
      return;
    hideInterruption(Thread, Registers);
    // On a busy machine, a thread mostly loses its core where it asks for its processor time. So
    // it is found there far too often, and its time goes to its next sample.
    if (Registers.orig_rax == SYS_clock_gettime)
      return;
    // Without the scheduler's figures, the thread is taken to have run all the time.
    int64_t Used = leadingNumber(procFile(Thread, "schedstat"));
    int64_t Since = Used ? Used - std::exchange(State.Counted, Used) : Interval;
    if (Since > 0)
      Result.Samples.push_back({State.Process, Since, isWaiting(Thread, Registers),
                                unwind(Thread, Registers, Spaces[State.Process], Result.Files)});
  }

  const pid_t Child;
  const sigset_t &Awaited;
  Recording &Result;
  std::map<pid_t, Traced> Threads; ///< The child joins them at its `exec`.
  std::map<pid_t, AddressSpace> Spaces;
  const int64_t Start = timeOn(CLOCK_MONOTONIC);
  int64_t OwnTime = 0, UsualCost = Second / 50'000, Interval = 0;
  std::minstd_rand Random{std::random_device()()};
};

} // namespace

Recording record(pid_t Child, int Gate) {
  sigset_t Awaited, Before;
  sigemptyset(&Awaited);
  for (int Signal : {SIGCHLD, SIGINT, SIGQUIT, SIGTERM, SIGHUP})
    sigaddset(&Awaited, Signal);
  pthread_sigmask(SIG_BLOCK, &Awaited, &Before);
  Recording Result;
  // When the tracing thread ends, the kernel lets go of all that it still traces.
  std::thread([&] {
    constexpr long Options =
        PTRACE_O_TRACECLONE | PTRACE_O_TRACEFORK | PTRACE_O_TRACEVFORK | PTRACE_O_TRACEEXEC;
    if (ptrace(PTRACE_SEIZE, Child, 0, Options) || write(Gate, "", 1) != 1)
      Result.Refusal = errno;
    else
      Tracer(Child, Awaited, Result).run();
  }).join();
  pthread_sigmask(SIG_SETMASK, &Before, nullptr);
  return Result;
}

} // namespace pcc::sampler
