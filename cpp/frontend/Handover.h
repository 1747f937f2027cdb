/// The plugin's end of the talk with the pcc driver. irgraph/driver/handover.py describes it.
#pragma once

namespace pcc {

/// What the driver hears of a source. Each is sent as this character.
enum class News : char { Nothing = 'n', Listed = 'l', Replaceable = 'r' };

/// Three descriptors that the driver has opened.
struct Handover {
  int NewsPipe = -1, AnswerPipe = -1, Mailbox = -1;

  void clear() const;
  /// Adds one part to the mailbox, with the processor time that this process has taken so far.
  bool post(llvm::StringRef Part) const;
  /// Tells the driver, and unless there is nothing, waits for its answer. Returns true if that is
  /// code, which this compile will then write out in place of generating any.
  bool tell(News What) const;
};

/// Whether a pragma asks for a transformation, which LLVM reports if it cannot make it.
bool hasLoopRequest(const llvm::Module &M);
/// Whether LLVM could warn of something in this code, so that it must see it.
bool backendMayWarn(const llvm::Module &M);

} // namespace pcc
