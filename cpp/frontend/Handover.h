/// The plugin's end of the talk with the pcc driver. irgraph/driver/handover.py describes it.
#pragma once

namespace pcc {

/// What the driver hears of a source. Each is sent as this character.
enum class News : char { Nothing = 'n', Listed = 'l', Replaceable = 'r', CopyEnded = 'e' };

/// What the driver wants of a waiting compile. After the last two it waits again.
enum class Answer : char { GoOn = 'g', UseMailbox = 'u', OptimiseCopy = 'o', CompileCopy = 'c' };

/// Three descriptors that the driver has opened.
struct Handover {
  int NewsPipe = -1, AnswerPipe = -1, Mailbox = -1;

  void clear() const;
  /// Adds one part to the mailbox, with the processor time that this process has taken so far.
  bool post(llvm::StringRef Part) const;
  /// Tells the driver, and unless there is nothing, waits for its answer.
  Answer tell(News What) const;
  /// Has this compile write out the mailbox in place of generating code. False if it cannot.
  bool takeCode() const;
  /// Has this process, a copy of the compile, run the pass plugin and the LLVM options that the
  /// mailbox names. It then posts its object, if one is wanted, and exits. False if it cannot.
  bool takePasses(bool WantsCode) const;
};

/// Whether a pragma asks for a transformation, which LLVM reports if it cannot make it.
bool hasLoopRequest(const llvm::Module &M);
/// Whether LLVM could warn of something in this code, so that it must see it.
bool backendMayWarn(const llvm::Module &M);

} // namespace pcc
