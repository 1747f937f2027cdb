"""Gives each block of iterations its own variables, and brings their values back in order.

The region never names the user's variables that it changes, so their addresses do not escape and
the serial loop keeps them in registers. Their bytes travel in `__pcc_before` and in the blocks'
records, which have the same layout. So has `__pcc_totals`, which stands in for the scalars that
all threads update in place.
"""

import os

from irgraph.emit.c.guards import GuardPrinter
from irgraph.emit.c.integers import constant
from irgraph.emit.c.storage import Storage, address_of, c_type, copy_bytes, load, store
from irgraph.emit.c.text import string_literal
from irgraph.facts.guards import Constant, ListWalk, Variable
from irgraph.facts.sites import CapturedVariable
from irgraph.facts.verdicts import (
    OPERATORS,
    Buffer,
    Cursor,
    Extremum,
    Induction,
    LastWritten,
    Private,
    Reduction,
    Scalar,
    Slot,
    Threading,
)
from irgraph.legality.naming import capture, slots_of

# The optimiser keeps the elements of so small an array in registers, if its address stays unknown.
_MOST_STAGED_BYTES = 256
_ALIGNMENT = 16
_ALIGNED = f"__attribute__((__aligned__({_ALIGNMENT})))"
_ALIGNED_FOR_VECTORS = "__attribute__((__aligned__(64)))"
_POINTER = "__pcc_pointer"
_EACH_RECORD = (
    "for (__pcc_block = 0; (__pcc_results = __pcc_record(__pcc_run, __pcc_block)) != 0;"
    " ++__pcc_block) {"
)


class Copies:
    """The code for one `Threading`, in the order in which it runs.

    The reductions in the variables `shared` get no copies.
    """

    def __init__(
        self,
        threading: Threading,
        storage: Storage,
        printer: GuardPrinter,
        shared: frozenset[Variable] = frozenset(),
    ) -> None:
        slots = [slot for scalar in threading.scalars for slot in slots_of(scalar)]
        self._totals = [slot for slot in slots if slot.variable in shared]
        self._scalars = [it for it in threading.scalars if slots_of(it)[0] not in self._totals]
        self._buffers = [each for each in threading.buffers if each.variable not in shared]
        self._storage = storage
        self._printer = printer
        slotted = [slot.variable for slot in slots]
        # Numbered as the run-time library has them.
        self._named = {n: each for n, each in enumerate(self._buffers) if not each.redirected}
        self._redirected = {n: each for n, each in enumerate(self._buffers) if each.redirected}
        self._staged = {n: span for n, it in self._named.items() if (span := self._small_span(it))}
        self._walk = next((step for step in threading.setup if isinstance(step, ListWalk)), None)
        pointing = [it.variable for it in self._named.values() if it.pointer_offset is not None]
        # By a context pointer: the number that names the copies of its struct, and their size.
        self._contexts = {
            it.variable: (n, it.context_size) for n, it in self._named.items() if it.context_size
        }
        self._slotted = list(dict.fromkeys(slotted))
        self._offsets: dict[Variable, int] = {}
        self.record_size = 0
        for variable in dict.fromkeys([*slotted, *pointing]):
            self._offsets[variable] = self.record_size
            self.record_size += -(-(self._facts(variable).size or 1) // _ALIGNMENT) * _ALIGNMENT

    @property
    def replaced_names(self) -> set[str]:
        variables = [*self._offsets, *(buffer.variable for buffer in self._buffers)]
        return set(map(self._storage.name, variables))

    def declarations(self) -> list[str]:
        """What the requests need: a stand-in for each small array, to lend the library."""
        return [self._space(f"__pcc_staged{index}", index) for index in self._staged]

    def requests(self) -> list[str]:
        """Conditions that ask the run-time library for the buffers."""
        return [self._request(index, buffer) for index, buffer in enumerate(self._buffers)]

    def before_region(self) -> list[str]:
        """Declarations, then statements."""
        size = max(self.record_size, 1)
        lines = [f"__pcc_byte __pcc_before[{size}] {_ALIGNED};"]
        lines += [f"__pcc_byte __pcc_context{n}[{size}];" for n, size in self._contexts.values()]
        if self._totals:
            lines.append(f"__pcc_byte __pcc_totals[{size}] {_ALIGNED};")
        for index, scalar in enumerate(self._scalars):
            if isinstance(scalar, Induction) and not self._printer.is_literal(scalar.step):
                lines.append(f"__pcc_i128 __pcc_step{index} = {self._printer.value(scalar.step)};")
        for variable, offset in self._offsets.items():
            source, name = self._storage.referent(variable), self._storage.name(variable)
            lines.append(copy_bytes(f"__pcc_before + {offset}", source, f"sizeof({name})"))
        for variable, (number, length) in self._contexts.items():
            source = load(_POINTER, self._storage.referent(variable))
            lines.append(copy_bytes(f"__pcc_context{number}", source, length))
        if self._totals:
            lines.append(copy_bytes("__pcc_totals", "__pcc_before", size))
        return lines + [self._gather(each) for each in self._scalars if isinstance(each, Cursor)]

    def shadows(self) -> list[str]:
        """Declarations that hide the user's variables in a block."""
        lines = []
        for variable, offset in self._offsets.items():
            lines += self._shadow(variable, offset)
        for number, size in self._contexts.values():
            lines.append(f"__pcc_byte __pcc_own_context{number}[{size}] {_ALIGNED_FOR_VECTORS};")
        for index, buffer in self._redirected.items():
            if buffer.pointer_offset is not None:
                lines.append(f"{_POINTER}_anywhere __pcc_holder{index} {_ALIGNED};")
        for index, buffer in self._named.items():
            if buffer.pointer_offset is None:
                name, moved = self._storage.name(buffer.variable), f"__pcc_moved{index}"
                pointer = f"__typeof__({name}) *"
                base = _buffer_base(index)
                if index in self._staged:
                    lines.append(f"__pcc_byte *__pcc_lent{index} = {base};")
                    base = f"__pcc_small{index}"
                    lines.append(self._space(base, index))
                lines.append(f"{pointer}{moved} = ({pointer}){base};")
                if self._storage.cxx:
                    lines.append(f"__typeof__({name}) &{name} = *{moved};")
        return lines

    def macros(self) -> dict[str, str]:
        """C has no references, so there a macro stands for each variable that moved."""
        return {
            self._storage.name(buffer.variable): f"(*__pcc_moved{index})"
            for index, buffer in self._named.items()
            if buffer.pointer_offset is None and not self._storage.cxx
        }

    def block_start(self) -> list[str]:
        lines = []
        for variable, offset in self._offsets.items():
            size = f"sizeof({self._storage.name(variable)})"
            lines.append(copy_bytes(self._shadow_of(variable), f"__pcc_before + {offset}", size))
        for index, scalar in enumerate(self._scalars):
            lines.append(self._start(index, scalar))
        holders = {}
        for variable, (number, length) in self._contexts.items():
            holders[variable] = own = f"__pcc_own_context{number}"
            lines.append(copy_bytes(own, f"__pcc_context{number}", length))
            lines.append(store(_POINTER, self._shadow_of(variable), own))
        for index, buffer in self._named.items():
            if buffer.pointer_offset is not None:
                # Legality has shown that nothing else in the holder need move with the pointer.
                holder = holders.get(buffer.variable) or self._shadow_of(buffer.variable)
                pointer = f"{holder} + {buffer.pointer_offset}"
                lines.append(store(_POINTER, pointer, _buffer_base(index)))
        for index, buffer in self._redirected.items():
            lines += self._redirect(buffer, index)
        return lines + [self._move(n, f"__pcc_small{n}", f"__pcc_lent{n}") for n in self._staged]

    def shared_cell(self, variable: Variable, target: str) -> str:
        """Where an update goes whose target, as a block names it, has the address `target`."""
        if variable not in self._slotted:
            return target
        distance = f"{target} - {self._shadow_of(variable)}"
        return f"__pcc_totals + {self._offsets[variable]} + ({distance})"

    def block_end(self) -> list[str]:
        return [self._move(n, f"__pcc_lent{n}", f"__pcc_small{n}") for n in self._staged] + [
            copy_bytes(self._in_record(slot), self._in_shadow(slot), slot.size)
            for scalar in self._scalars
            if _has_result(scalar)
            for slot in slots_of(scalar)
        ]

    def after_region(self) -> list[str]:
        merges = [self._merge(scalar) for scalar in self._scalars if _has_result(scalar)]
        lines = [
            self._advance(index, scalar, self._in_original(scalar.slot), "__pcc_trips")
            for index, scalar in enumerate(self._scalars)
            if isinstance(scalar, Induction)
        ]
        if merges:
            lines += [
                "{ __pcc_i64 __pcc_block; __pcc_byte *__pcc_results;",
                _EACH_RECORD,
                *merges,
                "} }",
            ]
        for index in self._staged:
            original = self._storage.address(self._named[index].variable)
            lines.append(self._move(index, original, f"__pcc_staged{index}"))
        for slot in self._totals:
            total = f"__pcc_totals + {self._offsets[slot.variable] + slot.offset}"
            lines.append(self._write_if_changed(slot, total))
        return lines + [self._storage.write_back(variable) for variable in self._slotted]

    def _facts(self, variable: Variable) -> CapturedVariable:
        facts = capture(self._storage.site, variable)
        assert facts, "a loop with an unnamed variable has an obstacle"
        return facts

    def _small_span(self, buffer: Buffer) -> range | None:
        """The bytes of scratch space that is small, local and out of every other thread's reach.

        Both the original loop and a block work on such an array in a variable of their own.
        """
        variable, low, high = buffer.variable, buffer.low, buffer.high
        if buffer.escapes or buffer.reduction or buffer.pointer_offset is not None:
            return None
        size = self._facts(variable).size
        if variable.is_global or variable.is_reference or not size or size > _MOST_STAGED_BYTES:
            return None
        if not (isinstance(low, Constant) and isinstance(high, Constant)):
            return None
        sizes = (it.size for each in self._storage.site.instances for it in each.captured
                 if it.name == self._storage.name(variable))  # fmt: skip
        fits = low.value >= 0 and all(own and high.value <= own for own in sizes)
        return range(low.value, high.value) if fits else None

    def _space(self, space: str, index: int) -> str:
        name = self._storage.name(self._named[index].variable)
        return f"__pcc_byte {space}[sizeof({name})] {_aligned_as(name)};"

    def _move(self, index: int, target: str, source: str) -> str:
        span = self._staged[index]
        return copy_bytes(f"{target} + {span.start}", f"{source} + {span.start}", len(span))

    def _request(self, index: int, buffer: Buffer) -> str:
        base, staging = self._storage.referent(buffer.variable), ""
        if index in self._staged:
            staging = self._move(index, f"__pcc_staged{index}", base).removesuffix(";") + ", "
            base = f"__pcc_staged{index}"
        if buffer.context_size:
            base = load(_POINTER, base)
        if buffer.pointer_offset is not None:
            base = load(_POINTER, f"{base} + {buffer.pointer_offset}")
        ends = (str(self._printer.narrow(end)) for end in (buffer.low, buffer.high))
        common = f"__pcc_run, (__pcc_u64){base}, {', '.join(ends)}"
        if cell := buffer.reduction:
            kind = "unsigned" if cell.kind == "pointer" else cell.kind
            return f"__pcc_reduced({common}, {cell.size}, __pcc_{kind}, __pcc_{cell.combiner})"
        return f"({staging}__pcc_scratch({common}, {int(buffer.copy_in)}))"

    def _shadow(self, variable: Variable, offset: int) -> list[str]:
        facts = self._facts(variable)
        name, own_type = facts.name, f"__typeof__({facts.name})"
        aligned = _aligned_as(name)
        if facts.scalar and variable not in self._slotted:
            # A buffer's pointer may be const, and then needs a value that clang cannot fold.
            return [f"{own_type} {name} = *({own_type} *)(__pcc_before + {offset});"]
        if facts.scalar or not self._storage.cxx:
            return [f"{own_type} {name} {aligned};"]
        # No constructor or destructor may run for a copy that the program did not make.
        space = f"__pcc_space{offset}"
        return [
            f"__pcc_byte {space}[sizeof({name})] {aligned};",
            f"{own_type} &{name} = *({own_type} *){space};",
        ]

    def _shadow_of(self, variable: Variable) -> str:
        return address_of(self._storage.name(variable), self._storage.cxx)

    def _in_shadow(self, slot: Slot) -> str:
        return f"{self._shadow_of(slot.variable)} + {slot.offset}"

    def _in_original(self, slot: Slot) -> str:
        return f"{self._storage.address(slot.variable)} + {slot.offset}"

    def _in_record(self, slot: Slot) -> str:
        return f"__pcc_results + {self._offsets[slot.variable] + slot.offset}"

    def _start(self, index: int, scalar: Scalar) -> str:
        match scalar:
            case Induction(slot):
                return self._advance(index, scalar, self._in_shadow(slot), "__pcc_first")
            case Cursor(slot):
                return copy_bytes(self._in_shadow(slot), self._in_record(slot), slot.size)
            case Reduction(slot, "add" | "mul" | "xor" as combiner):
                zero = "-0.0" if slot.kind == "float" else "0"
                return store(_type(slot), self._in_shadow(slot), "1" if combiner == "mul" else zero)
            case LastWritten((slot, *_), mark) | Extremum(_, _, (slot, *_), int(mark)):
                return store(_bits(slot), self._in_shadow(slot), constant(mark))
        return ""

    def _advance(self, index: int, induction: Induction, place: str, trips: str) -> str:
        literal = self._printer.is_literal(induction.step)
        step = str(self._printer.value(induction.step)) if literal else f"__pcc_step{index}"
        distance = f"(__pcc_u128){trips} * (__pcc_u128){step}"
        if induction.slot.kind == "pointer":
            return store(_POINTER, place, f"{load(_POINTER, place)} + (__pcc_i64)({distance})")
        cell = _bits(induction.slot)
        return store(cell, place, f"{load(cell, place)} + {distance}")

    def _gather(self, cursor: Cursor) -> str:
        """Walk once more, and leave in each block's record the cursor that it starts from."""
        assert self._walk, "a cursor comes with a walk"
        at, advance, _ = self._printer.walk(self._walk)
        first = self._printer.narrow(self._walk.first)
        return " ".join([
            "{ __pcc_i64 __pcc_block, __pcc_trip = 0; __pcc_byte *__pcc_results;",
            f"{at} = {first};",
            _EACH_RECORD,
            "__pcc_i64 __pcc_first = __pcc_first_trip(__pcc_run, __pcc_block);",
            f"for (; __pcc_trip < __pcc_first; ++__pcc_trip) {advance}",
            store(_bits(cursor.slot), self._in_record(cursor.slot), at),
            "} }",
        ])  # fmt: skip

    def _redirect(self, buffer: Buffer, index: int) -> list[str]:
        lines, copy = [], _buffer_base(index)
        if buffer.pointer_offset is not None:
            lines, copy = [f"__pcc_holder{index} = {copy};"], f"(__pcc_byte *)&__pcc_holder{index}"
        symbol = string_literal(os.fsencode(buffer.variable.name))
        return [*lines, f"__pcc_redirect({symbol}, {buffer.redirected}, {copy});"]

    def _merge(self, scalar: Scalar) -> str:
        """Take the results of one more block into the user's variables."""
        slots = slots_of(scalar)
        take = " ".join(
            copy_bytes(self._in_original(each), self._in_record(each), each.size) for each in slots
        )
        match scalar:
            case Reduction():
                return self._reduce(scalar)
            case LastWritten(_, mark):
                return f"if ({self._was_written(slots[0], mark)}) {{ {take} }}"
            case Extremum(slot, comparison, companions, unwritten):
                part = load(_type(slot), self._in_record(slot))
                test = f"{part} {comparison} {load(_type(slot), self._in_original(slot))}"
                if unwritten is not None:
                    test = f"{self._was_written(companions[0], unwritten)} && {test}"
                return f"if ({test}) {{ {take} }}"
        return f"if (!__pcc_record(__pcc_run, __pcc_block + 1)) {{ {take} }}"

    def _was_written(self, witness: Slot, mark: int) -> str:
        cell = _bits(witness)
        return f"{load(cell, self._in_record(witness))} != ({cell}){constant(mark)}"

    def _reduce(self, reduction: Reduction) -> str:
        slot, combiner = reduction.slot, reduction.combiner
        cell = _type(slot)
        total, part = load(cell, self._in_original(slot)), load(cell, self._in_record(slot))
        if combiner not in ("min", "max"):
            wrapping = "" if slot.kind == "float" else "(__pcc_u128)"
            value = f"{wrapping}{total} {OPERATORS[combiner]} {wrapping}{part}"
        elif slot.kind == "float":
            value = f"__builtin_f{combiner}{'f' if slot.size == 4 else ''}({total}, {part})"
        else:
            value = f"{part} {'<' if combiner == 'min' else '>'} {total} ? {part} : {total}"
        write = self._write_if_changed(slot, "&__pcc_total")
        return f"{{ {cell} __pcc_total = ({cell})({value}); {write} }}"

    def _write_if_changed(self, slot: Slot, source: str) -> str:
        """Another of the program's threads may use a variable that this loop happens to leave."""
        place = self._in_original(slot)
        changed = f"{load(_bits(slot), source)} != {load(_bits(slot), place)}"
        return f"if ({changed}) {copy_bytes(place, source, slot.size)}"


def _has_result(scalar: Scalar) -> bool:
    return scalar.keep_last if isinstance(scalar, Private) else not isinstance(scalar, Induction)


def _aligned_as(name: str) -> str:
    return f"__attribute__((__aligned__(__alignof__({name}))))"


def _buffer_base(index: int) -> str:
    return f"__pcc_buffer(__pcc_self, {index}, __pcc_block)"


def _type(slot: Slot) -> str:
    return c_type(slot.kind, slot.size)


def _bits(slot: Slot) -> str:
    return c_type("unsigned", slot.size)
