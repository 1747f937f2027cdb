"""Every reason why a loop is serial, in the user's words. docs/reasons.md has examples."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Wording:
    """Templates over `{subject}`; a note also has `{code}`, the source text at its place.

    `notes` has one template for each place of the obstacle. `unnamed` stands in for a subject that
    has no name.
    """

    message: str
    remedy: str
    notes: tuple[str, ...] = ()
    unnamed: str = "a value"


REASONS = {
    # A dependence was shown.
    "carried-dependence": Wording(
        "one iteration writes a part of {subject} that another one uses",
        "write the results to a second array, or give each iteration its own elements",
        ("{code} in one iteration", "and {code} in another touch the same element"),
        "memory",
    ),
    "carried-scalar": Wording(
        "{subject} carries a value from one iteration to the next",
        "compute {subject} from the loop's counter, or set it before each iteration reads it",
        ("{subject} is written here", "and the next iteration reads it here"),
        "a variable",
    ),
    "ordered-reduction": Wording(
        "threads would reorder the floating-point operations on {subject}",
        "if different rounding is acceptable, pass -fml-fp-reductions",
        ("{subject} accumulates here",),
        "an accumulator",
    ),
    # None was ruled out.
    "unknown-subscript": Wording(
        "could not prove that iterations use different elements of {subject}",
        "compute the subscript from the loop's counters, or fill an index array beforehand",
        ("{code} may touch any element", "and {code} may touch the same one"),
        "an array",
    ),
    "possible-alias": Wording(
        "could not prove that {subject} is apart from the other memory that the loop uses",
        "load the pointer into a local variable before the loop, and index it with the counter",
        ("{code} may overlap", "with {code}"),
        "a pointer's target",
    ),
    "unknown-call": Wording(
        "could not see what {subject} reads and writes",
        "define it in this file or in a header, or move the call out of the loop",
        ("{code} is the call",),
        "a function called through a pointer",
    ),
    "attribute-only-call": Wording(
        "{subject} is declared const or pure, but may still answer differently on each thread",
        "define it in this file or in a header",
        ("{code} is the call",),
        "a function",
    ),
    "may-throw": Wording(
        "{subject} may throw, and an exception cannot leave a thread",
        "move the check out of the loop, or use a form that cannot throw, such as [] for at()",
        ("{code} is the call",),
        "a call",
    ),
    "inline-asm": Wording(
        "could not see what the inline assembly does",
        "write it in C or with intrinsics",
        ("the assembly is here",),
    ),
    "early-exit": Wording(
        "the loop can stop before its last iteration",
        "let it run to the end and record the first hit as a minimum, if the work allows",
        ("it leaves here",),
    ),
    "not-counted": Wording(
        "could not tell the number of iterations before the loop starts",
        "step a counter by a fixed amount towards an integer bound that the loop leaves alone",
    ),
    "volatile-access": Wording(
        "volatile and atomic accesses must keep their order",
        "work on a plain copy inside the loop",
        ("{code} is such an access",),
    ),
    "thread-local": Wording(
        "{subject} is thread-local, so each thread would see a different one",
        "copy it to a local variable before the loop",
        ("it is used here",),
        "a variable",
    ),
    "last-value": Wording(
        "{subject} is read after the loop, and it is not known which iteration writes it last",
        "write it in every iteration, or declare it inside the loop",
        ("it is written here",),
        "a variable",
    ),
    "shared-with-callee": Wording(
        "each thread needs its own {subject}, but a called function uses the global one",
        "pass it to the function as an argument",
        ("it is used here",),
        "copy of a variable",
    ),
    "unnamed-value": Wording(
        "threading the loop needs {subject}, which cannot be named where the loop starts",
        "copy it to a local variable before the loop",
        ("it is used here",),
    ),
    "large-frame": Wording(
        "an iteration has more than 1 MB of local variables, too much for a thread's stack",
        "declare the large array before the loop",
    ),
    "costly-guard": Wording(
        "checking at run time that the iterations are independent would cost as much as the loop",
        "do more work for each index, or use subscripts computed from the counters",
        ("{code} needs the check", "against {code}"),
    ),
    "analysis-limit": Wording(
        "the dependence test passed its limit of operations",
        "split the loop, or simplify its subscripts and conditions",
    ),
    "constant-folding": Wording(
        "clang computes part of this loop at compile time, and threaded code could round otherwise",
        "pass -ffp-contract=off to both builds, or compute the constant before the loop",
    ),
    # Legal, but not chosen.
    "too-little-work": Wording(
        "threads are not expected to make it faster",
        "-fml-policy=all threads it all the same",
    ),
    "inner-loop-chosen": Wording(
        "a loop inside it is threaded instead",
        "-fml-policy=all threads the outermost legal loop",
    ),
    # The whole file. The subject is a sentence, not a name.
    "not-requested": Wording("threading is turned off", "pass -fml-parallelize"),
    "unsupported-build": Wording(
        "{subject}",
        "compile a named file for x86-64 Linux, without instrumentation",
    ),
    "internal-failure": Wording(
        "pcc gave up on this file: {subject}",
        "run `irgraph doctor`; if all is well, report this with the output under PCC_DEBUG=1",
    ),
}
