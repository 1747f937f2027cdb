#include "Unwinding.h"

#include <fcntl.h>
#include <unistd.h>

using namespace llvm;
using dwarf::UnwindLocation;

namespace pcc::sampler {
namespace {

// In DWARF's numbering.
constexpr unsigned StackPointer = 7, ReturnAddress = 16;
using Registers = std::array<uint64_t, ReturnAddress + 1>;

/// Reads a stretch at a time, since a walk goes up through the stack.
class Memory {
public:
  explicit Memory(pid_t Thread)
      : File(open(("/proc/" + std::to_string(Thread) + "/mem").c_str(), O_RDONLY | O_CLOEXEC)) {}
  Memory(const Memory &) = delete;
  Memory &operator=(const Memory &) = delete;
  ~Memory() { close(File); }

  /// 0 where nothing can be read.
  uint64_t wordAt(uint64_t Address) {
    constexpr uint64_t RedZone = 128;
    uint64_t Word = 0;
    auto IsHeld = [&] { return Address >= Start && Address - Start + sizeof Word <= Size; };
    for (uint64_t Before : {RedZone, uint64_t(0)})
      if (!IsHeld()) {
        Start = Address - Before;
        Size = std::max<ssize_t>(0, pread(File, Bytes.data(), Bytes.size(), off_t(Start)));
      }
    if (IsHeld())
      memcpy(&Word, &Bytes[Address - Start], sizeof Word);
    return Word;
  }

private:
  int File;
  uint64_t Start = 0, Size = 0;
  std::array<char, 4096> Bytes;
};

} // namespace

/// Knows the operations in the rules for stubs, signal frames and realigned stacks. Otherwise 0.
static uint64_t evaluate(const DWARFExpression &Rule, const Registers &Own, Memory &Stack) {
  using namespace dwarf;
  SmallVector<uint64_t> Values;
  for (const DWARFExpression::Operation &Step : Rule) {
    unsigned Code = Step.getCode();
    if (Code - DW_OP_breg0 < Own.size()) {
      Values.push_back(Own[Code - DW_OP_breg0] + Step.getRawOperand(0));
    } else if (Code >= DW_OP_lit0 && Code <= DW_OP_lit31) {
      Values.push_back(Code - DW_OP_lit0);
    } else if (Code == DW_OP_deref && !Values.empty()) {
      Values.back() = Stack.wordAt(Values.back());
    } else if (Values.size() > 1 &&
               is_contained({DW_OP_plus, DW_OP_and, DW_OP_ge, DW_OP_shl}, Code)) {
      uint64_t Right = Values.pop_back_val(), &Left = Values.back();
      Left = Code == DW_OP_plus  ? Left + Right
             : Code == DW_OP_and ? Left & Right
             : Code == DW_OP_ge  ? uint64_t(Left >= Right)
                                 : Left << (Right % 64);
    } else {
      return 0;
    }
  }
  return Values.empty() ? 0 : Values.back();
}

static uint64_t valueOf(const UnwindLocation &Rule, uint64_t FrameAddress, const Registers &Own,
                        Memory &Stack) {
  uint64_t Value = 0;
  if (Rule.getLocation() == UnwindLocation::CFAPlusOffset)
    Value = FrameAddress + Rule.getOffset();
  else if (Rule.getLocation() == UnwindLocation::RegPlusOffset && Rule.getRegister() < Own.size())
    Value = Own[Rule.getRegister()] + Rule.getOffset();
  else if (std::optional<DWARFExpression> Steps = Rule.getDWARFExpressionBytes())
    Value = evaluate(*Steps, Own, Stack);
  return Rule.getDereference() ? Stack.wordAt(Value) : Value;
}

static Registers callersRegisters(const dwarf::UnwindRow &Rule, const Registers &Own,
                                  Memory &Stack) {
  Registers Callers = Own;
  uint64_t FrameAddress = valueOf(Rule.getCFAValue(), 0, Own, Stack);
  Callers[StackPointer] = FrameAddress;
  Callers[ReturnAddress] = 0;
  for (unsigned Number = 0; Number < Own.size(); ++Number)
    if (auto Saved = Rule.getRegisterLocations().getRegisterLocation(Number);
        Saved && Saved->getLocation() != UnwindLocation::Same)
      Callers[Number] = valueOf(*Saved, FrameAddress, Own, Stack);
  return Callers;
}

std::vector<Frame> unwind(pid_t Thread, const user_regs_struct &Stopped, AddressSpace &Space,
                          Images &Known) {
  constexpr int MostFrames = 1 << 17;
  const user_regs_struct &R = Stopped;
  Registers Own = {R.rax, R.rdx, R.rcx, R.rbx, R.rsi, R.rdi, R.rbp, R.rsp, R.r8,
                   R.r9,  R.r10, R.r11, R.r12, R.r13, R.r14, R.r15, R.rip};
  Memory Stack(Thread);
  std::vector<Frame> Frames;
  for (int Depth = 0; Depth < MostFrames && Own[ReturnAddress]; ++Depth) {
    std::optional<Frame> Here = Space.find(Own[ReturnAddress] - (Depth ? 1 : 0), Thread, Known);
    if (!Here)
      break;
    if (!is_contained(Frames, *Here))
      Frames.push_back(*Here);
    if (const dwarf::UnwindRow *Rule = Here->File->ruleAt(Here->Address)) {
      Own = callersRegisters(*Rule, Own, Stack);
    } else if (!Depth) { // Some linkers give their stubs no rules.
      Own[ReturnAddress] = Stack.wordAt(Own[StackPointer]);
      Own[StackPointer] += sizeof(uint64_t);
    } else {
      break;
    }
  }
  return Frames;
}

} // namespace pcc::sampler
