"""Every reason why a loop is serial, in the user's words. docs/guide/reasons.md has examples."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Wording:
    """Templates over `{subject}` and `{detail}`; a note has `{code}`, the text at its place.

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
        "load the pointer into a local variable before the loop, and declare it restrict if it is",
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
        "threading the loop needs {subject}, which cannot be named or read where the loop starts",
        "copy it to a local variable before the loop",
        ("it is used here",),
    ),
    "large-frame": Wording(
        "an iteration has more than 1 MB of local variables, too much for a thread's stack",
        "declare the large array before the loop",
    ),
    "costly-guard": Wording(
        "checking at run time that the iterations are independent would cost as much as the loop",
        "declare the pointers restrict if they are apart, or compute subscripts from the counters",
        ("{code} needs the check", "against {code}"),
    ),
    "analysis-limit": Wording(
        "the loop is so intricate that the analysis passed a limit on its work",
        "split the loop, or simplify its subscripts, conditions and jumps",
    ),
    "constant-folding": Wording(
        "clang's optimiser would round some floating-point operation otherwise with threads here",
        "compute products of constants before the loop; avoid -fveclib, -flto, -ffp-contract=fast",
    ),
    # Under -fml-parallelize=observed, the evidence does not suffice.
    "seen-dependence": Wording(
        "in {subject}, the profile saw an iteration {detail}",
        "give each iteration its own elements; a work array must be named in this file",
        ("{code} in one iteration", "and {code} in a later one touched the same element"),
        "memory that is reached by pointer",
    ),
    "never-ran": Wording(
        "nothing proves the iterations independent, and the profile never ran them",
        "profile an input that reaches the loop, with this file built by -fml-profile-generate",
    ),
    "stale-profile": Wording(
        "nothing proves the iterations independent, and the profile is stale: {detail}",
        "build with -fml-profile-generate and run the program again",
    ),
    "few-iterations": Wording(
        "the profile ran too few iterations to count as evidence: {detail}",
        "profile an input with at least 16, and 8 in a row",
    ),
    "unseen-code": Wording(
        "the loop can call {subject}, whose effects the profile does not see",
        "build its file with -fml-profile-generate too, or move the call out of the loop",
        ("{code} leads to it",),
        "a function",
    ),
    "callee-state": Wording(
        "a called function can write {subject}, which all iterations share",
        "make it a local variable, or set it before the loop",
        ("{code} leads to it",),
    ),
    "second-name": Wording(
        "each thread needs its own {subject}, but a pointer to the original may be in use",
        "use it under its own name, and pass it only to profiled functions that do not keep it",
        ("{code} uses it", "and so does {code}"),
        "work array",
    ),
    "model-disagrees": Wording(
        "the profile saw no dependence, but the model doubts the loop (probability {detail})",
        "if you know that it is, write an OpenMP directive for it",
    ),
    # The loop's text cannot be copied into a function of its own.
    "macro-loop": Wording(
        "a macro supplies the loop's header, or runs on past its end",
        "write the loop's header out, and put braces around its body",
    ),
    "directive-in-loop": Wording(
        "a preprocessor directive cuts across the loop, or would act twice in a copy of it",
        "move the directive in front of the function, or make it enclose whole statements",
        ("the directive is here",),
    ),
    "counter-macro": Wording(
        "a copy of the loop would change the values of __COUNTER__",
        "store the value in a constant before the loop",
        ("it is used here",),
    ),
    "static-in-loop": Wording(
        "a copy of the loop would have its own {subject}",
        "declare {subject} before the loop",
        ("it is declared here",),
    ),
    "jump-into-loop": Wording(
        "a jump from outside can enter the loop's body",
        "enter the loop only at its start",
        ("the label is here",),
    ),
    "local-type": Wording(
        "a copy of the loop would rename a lambda or class that other files may share",
        "define it before the loop, or make the function static",
        ("it is defined here",),
    ),
    "type-identity": Wording(
        "a copy of the loop would have a lambda or class of its own, and the program could tell",
        "define it before the loop",
        ("it is defined here",),
    ),
    "redefined-word": Wording(
        "a macro redefines {subject}, which the code for threads must name",
        "rename the macro, or #undef it in front of the function",
    ),
    "local-address": Wording(
        "the loop uses the address of one of its own variables, which would differ on each thread",
        "do not store that address, or turn it into a number",
        ("{code} uses it",),
    ),
    "fenv-pragma": Wording(
        "threads would not heed the function's pragma on rounding or floating-point exceptions",
        "build the file with -ffp-model=strict, or move the loop to a function without the pragma",
    ),
    "frame-builtin": Wording(
        "the loop uses a built-in whose result depends on the function that it is in",
        "call it before the loop",
        ("{code} is the call",),
    ),
    "loop-form": Wording(
        "only for, range-for and while loops with a plain condition or range are threaded",
        "write it as a for loop, with its variables and temporaries declared before it",
    ),
    "captured-variable": Wording(
        "{subject} cannot be handed to other threads",
        "copy it to an ordinary local variable, with its type written out, before the loop",
        ("{subject} is here",),
        "a capture",
    ),
    "no-private-copy": Wording(
        "each thread needs its own {subject}, and a copy cannot stand in for it in this loop",
        "use a local variable in the loop, under its plain name, and assign {subject} afterwards",
    ),
    "constexpr-function": Wording(
        "a constexpr function, or a lambda that runs while compiling, cannot start threads",
        "move the loop to a function that is not constexpr",
    ),
    "coroutine": Wording(
        "a coroutine's variables cannot be handed to other threads",
        "move the loop to an ordinary function",
    ),
    "function-attribute": Wording(
        "the attribute {subject}, on this function or a caller, would not apply on the threads",
        "set the option for the whole file on the command line",
    ),
    "opted-out": Wording(
        "the source asks for no threads here",
        "remove '#pragma pcc serial' to let pcc decide",
        ("this loop is marked",),
    ),
    "user-openmp": Wording(
        "the loop is inside an OpenMP construct, or holds one",
        "remove the directive to let pcc decide",
        ("the directive is here",),
    ),
    "dormant-openmp": Wording(
        "threading would switch on an OpenMP directive that is off in this build",
        "pass -fopenmp, or put the directive under #ifdef _OPENMP",
        ("the directive is here",),
    ),
    "differing-instances": Wording(
        "the loop is compiled several times, in ways that one text cannot serve",
        "give the cases separate functions",
    ),
    "ambiguous-position": Wording(
        "another loop in this function has the same line and column",
        "remove the #line directive that makes them equal",
    ),
    "not-emitted": Wording(
        "clang emits no loop for it: it never repeats, or this file never uses it",
        "it is judged in the files that call or instantiate its function",
    ),
    # Legal, but not chosen.
    "too-little-work": Wording(
        "threads are not expected to make it faster",
        "-fml-policy=all threads it all the same",
    ),
    "only-bookkeeping": Wording(
        "it only clears or moves data, and no other loop in this file could get threads",
        "if it takes much time, build with a profile (-fml-profile-use)",
    ),
    "inner-loop-chosen": Wording(
        "a loop inside it is threaded instead",
        "-fml-policy=all threads the outermost legal loop",
    ),
    "wavefront": Wording(
        "its iterations keep their order, but tiles of the nest run on threads in a wavefront",
        "nothing needs to change",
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
