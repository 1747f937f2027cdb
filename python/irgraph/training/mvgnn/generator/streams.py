"""Families of loops that carry scalars, leave early or do input and output."""

from contextlib import ExitStack, nullcontext

from irgraph.training.mvgnn.generator.kernel import Kernel


def scans(k: Kernel) -> None:
    running = k.state()
    with k.nest(min(k.rank, 2)) as at:
        value, out = k.array(*at)[at], k.array(*at)[at]
        kind = k.pick("inclusive", "exclusive", "horner", "reset", "private")
        if kind == "exclusive":
            k.assign(out, running)
        if kind == "horner":
            k.line(f"{running} = {running} * {k.middle} + {value};")
        elif kind == "private":
            k.assign(running, value)
        else:
            k.accumulate(running, value)
        if kind == "reset":
            k.line(f"if ({value} > {k.middle}) {running} = 0;")
        if kind in ("inclusive", "private"):
            k.assign(out, running)


def filters(k: Kernel) -> None:
    """Delay lines held in scalars."""
    signal, out = k.grid(1), k.grid(1)
    delays = [k.state() for _ in k.some(1, 4)]
    with k.loop() as at:
        k.assign(out[at], signal[at], *delays)
        for older, newer in zip(delays, [*delays[1:], k.pick(signal, out)[at]], strict=True):
            k.line(f"{older} = {newer};")


def pipelines(k: Kernel) -> None:
    """Stages that each feed the next. Some keep state between iterations."""
    states = [k.state() for _ in k.some(1, 2)]
    with k.loop(1) as at:
        k.tag("pipeline", at)
        item = k.scalar(k.formula(k.grid(1)[at]))
        for state in states:
            if k.chance(0.5):
                k.line(f"{state} = {state} * {k.middle} + {item};")
                item = k.scalar(k.formula(state))
            elif k.chance(0.7):
                history = k.grid(1)
                k.assign(history[at], history[f"{at} - 1"], item)
                item = k.scalar(history[at])
            with k.loop() as cell:
                k.assign(k.grid(2)[at, cell], item, k.grid(1)[cell])


def cursors(k: Kernel) -> None:
    """Second counters and walking pointers, which step always or only sometimes."""
    room = 4 * k.extent**2
    out = k.given(f"{k.element} *", f"fill_{k.element}(malloc({room * 8}), {room})")
    pointer = k.chance(0.4)
    cursor = k.scalar(out, f"{k.element} *") if pointer else k.scalar("0", "int")
    with ExitStack() as stack:
        at = [stack.enter_context(k.loop()) for _ in range(min(k.rank, 2))]
        value = k.array(*at)[at]
        if k.chance(0.45):
            stack.enter_context(k.block(f"if ({value} > {k.middle})"))
        if k.chance(0.5):
            k.assign(f"*{cursor}++" if pointer else f"{out}[{cursor}++]", value)
        else:
            k.assign(f"*{cursor}" if pointer else f"{out}[{cursor}]", value)
            k.line(f"{cursor} += {k.pick(1, 2, 3)};")


def searches(k: Kernel) -> None:
    values = k.grid(1)
    found = k.scalar("-1", "int")
    kind = k.pick("break", "break", "goto", "skip", "last", "flag", "while", "bisect")
    rare = "0.9" if k.real else "8"
    if kind == "while":
        k.line(f"{found} = 0;")
        with k.repeat(f"while ({found} < {k.n} && {values[found]} < {rare})", "ordered"):
            k.line(f"{found}++;")
    elif kind == "bisect":
        high = k.scalar(k.n, "int")
        with k.repeat(f"while ({high} - {found} > 1)", "ordered"):
            middle = k.scalar(f"({found} + {high}) / 2", "int")
            k.line(f"if ({values[middle]} < {k.middle}) {found} = {middle};")
            k.line(f"else {high} = {middle};")
    else:
        done = k.fresh("done")
        with k.loop() as at:
            if k.chance(0.4):
                k.assign(k.grid(1)[at], values[at])
            with k.block(f"if ({values[at]} > {k.pick(rare, rare, '100')})"):
                k.line(f"{found} = {1 if kind == 'flag' else at};")
                if kind in ("break", "goto"):
                    k.tag("ordered", at)
                    k.line("break;" if kind == "break" else f"goto {done};")
            if kind == "skip":
                with k.block(f"if ({values[at]} < {k.middle})"):
                    k.assign(k.grid(1)[at], values[at])
        k.line(f"{done}:;")
    k.result(found)


def convergence(k: Kernel) -> None:
    """Iteration until a test holds, for each element or for a whole vector."""
    values = k.grid(1)
    with k.loop() if k.chance(0.6) else nullcontext() as at:
        guess, rounds = k.scalar(values[at or 0] + " + 2", "double"), k.scalar("0", "int")
        with k.repeat(f"while ({rounds} < 6 && fabs({guess}) > 1e-3)", "ordered"):
            if at is None:
                change = k.scalar("0", "double")
                with k.loop() as cell:
                    k.assign(values[cell], values[cell], guess)
                    k.accumulate(change, values[cell], operator="+")
                k.line(f"{guess} = cos({change});")
            else:
                k.line(f"{guess} = 0.5 * ({guess} + {values[at]} / {guess});")
            k.line(f"{rounds}++;")
        k.assign(k.grid(1)[at or 0], k.pick(guess, rounds))


def output(k: Kernel) -> None:
    with k.nest() as at:
        cell = k.array(*at)[at]
        k.tag("ordered")
        if k.chance(0.3):
            k.assign(cell, *at)
        if k.chance(0.3):
            k.line(f"if ({at[-1]} % 4 == 0) putchar(10);")
        k.line(
            k.pick(
                f'printf("%g ", (double){cell});',
                f'fprintf(stdout, "%d %g\\n", (int){at[0]}, (double){cell});',
                f'if ({cell} > {k.pick(k.middle, "1e30")}) printf("too large\\n");',
                f"fwrite(&{cell}, sizeof {cell}, 1, stdout);",
                f"{cell} = rand() % 100;",
                f"{cell} = getchar();",
            )
        )


def sorting(k: Kernel) -> None:
    keys = k.grid(1)
    kind = k.pick("exchange", "insert", "rank", "mirror", "shift")
    with k.loop(1, f"{k.n} / 2" if kind == "mirror" else None) as at:
        if kind == "exchange":
            with k.loop(1) as cell, k.block(f"if ({keys[cell]} < {keys[f'{cell} - 1']})"):
                _swap(k, keys[cell], keys[f"{cell} - 1"])
        elif kind == "insert":
            key, hole = k.scalar(keys[at]), k.scalar(str(at), "int")
            with k.repeat(f"while ({hole} > 0 && {keys[f'{hole} - 1']} > {key})", "ordered"):
                k.line(f"{keys[hole]} = {keys[f'{hole} - 1']};")
                k.line(f"{hole}--;")
            k.line(f"{keys[hole]} = {key};")
        elif kind == "rank":
            below = k.scalar("0", "int")
            with k.loop() as cell, k.block(f"if ({keys[cell]} < {keys[at]})"):
                k.line(f"{below}++;", "update", "+")
            k.line(f"{k.grid(1)[at]} = {below};")
        elif kind == "mirror":
            _swap(k, keys[at], k.pick(keys, k.grid(1))[f"{k.n} - {at}"])
        else:
            k.line(f"{keys[at]} = {keys[k.near([at])]};")


def _swap(k: Kernel, one: str, other: str) -> None:
    held = k.scalar(one)
    k.line(f"{one} = {other};")
    k.line(f"{other} = {held};")


def bytes_and_bits(k: Kernel) -> None:
    letters = k.given("char *", f"text({k.extent})")
    digest = k.scalar("7", "unsigned")
    kind = k.pick("hash", "parity", "translate", "bits", "terminated", "automaton")
    if kind == "terminated":
        at = k.scalar(letters, "char *")
        with k.repeat(f"for (; *{at}; {at}++)", "ordered"):
            k.line(k.pick(f"{digest} += *{at};", f"*{at} ^= 1;"))
    else:
        with k.loop() as cell:
            letter = f"{letters}[{cell}]"
            if kind == "hash":
                k.line(f"{digest} = ({digest} << 5) ^ ({digest} >> 3) ^ {letter};")
            elif kind == "parity":
                k.accumulate(digest, operator="+")
                k.line(f"{k.state()} = {letter} & 1;")
            elif kind == "translate":
                k.line(f"{k.grid(1)[cell]} = {k.array(128)[f'{letter} & 127']};")
            elif kind == "automaton":
                k.line(f"{digest} = {letter} == 'a' ? 0 : {digest} < 3 ? {digest} + 1 : 1;")
            else:
                word = k.scalar(letter, "unsigned")
                with k.repeat(f"for (; {word}; {word} >>= 1)", "ordered"):
                    k.line(f"{digest} += {word} & 1;", "update", "+")
    k.result(digest)
