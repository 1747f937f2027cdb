"""Where each loop stands in the whole program, and which loop speaks for its nest."""

from typing import Literal, get_args

from irgraph.report.blockers import is_blocked
from irgraph.report.obstacles import is_dependence, is_time_step, no_time_step
from irgraph.report.project import Entry, Key, Project, is_threaded
from irgraph.report.records import LoopRecord
from irgraph.report.weights import weigh

State = Literal["target", "parallel", "nested", "restructured", "outer", "blocked", "serial"]
_BY_REASON: dict[str, State] = {
    "wavefront": "parallel",
    "caller-threaded": "nested",
    "inner-loop-chosen": "outer",
}
_THREADED: tuple[State, ...] = ("parallel", "target")
_NOISE = 0.03  # of a measured share
_WORTH_OPENING = 0.1  # of the heaviest nest's weight


class Standings:
    """`states` has each loop's state, and `heads` one loop for each nest, heaviest first."""

    def __init__(self, project: Project) -> None:
        self.weights = weigh(project)
        self._entries = {entry.key: entry for entry in project.entries}
        self.states = {entry.key: own_state(entry.record) for entry in project.entries}
        self.threaded_weight = self.weights.joint(filter(self._has_threads, project.entries))
        planned = (it for it in project.entries if self.states[it.key] in _THREADED)
        self._planned_weight = self.weights.joint(planned)
        for entry in project.entries:
            if entry.record.transformations:
                self._take_into_nest(entry)
            if entry.record.ran_on_threads:
                inner = self._inside(entry, "parallel")
                self.states |= {it.key: "nested" for it in inner if not self._has_threads(it)}
            if self.weights.basis != "time" and self._is_supposed_step(entry):
                self.states[entry.key] = own_state(no_time_step(entry.record))
        self.states |= {it.key: "outer" for it in project.entries if self._drives_threads(it)}
        self.heads = self._heads()

    def blocked_heads(self) -> list[Entry]:
        """Without those that the run spent no time in."""
        blocked = (head for head in self.heads if self.states[head.key] == "blocked")
        return [head for head in blocked if self.weights[head] or not self.weights.are_shares]

    def foremost(self) -> Entry | None:
        """The heaviest nest without threads, or if that is slight, the heaviest of all."""
        if not self.heads:
            return None
        least = _WORTH_OPENING * self.weights[self.heads[0]]
        serial = (it for it in self.heads if not self._has_threads(it))
        return next((it for it in serial if self.weights[it] >= least), self.heads[0])

    def _has_threads(self, entry: Entry) -> bool:
        ran = entry.record.ran_on_threads
        state = self.states[entry.key]
        return state == "target" or (state == "parallel" if ran is None else ran)

    def _inside(self, entry: Entry, *states: State) -> list[Entry]:
        keys = sorted(key for key in entry.details.inside if self.states.get(key) in states)
        return [self._entries[key] for key in keys]

    def _take_into_nest(self, start: Entry) -> None:
        """Only the record of a restructured nest's first loop says that it is one."""
        state: State = "nested" if self.states[start.key] == "parallel" else "restructured"
        for entry in self._inside(start, "blocked", "serial"):
            self.states[entry.key] = state

    def _is_supposed_step(self, entry: Entry) -> bool:
        """Whether this dependent loop was taken for a time step, and weights can check that."""
        reason = entry.record.reason
        is_supposed = reason and is_dependence(reason) and self.states[entry.key] == "outer"
        return bool(is_supposed and self._inside(entry, *_THREADED))

    def _drives_threads(self, entry: Entry) -> bool:
        """Whether it is like a time-step loop: threads run inside it, and it does little itself."""
        if self.states[entry.key] not in ("blocked", "serial"):
            return False
        weights, weight = self.weights, self.weights[entry]
        threaded = self._inside(entry, *_THREADED)
        # `inside` ends at calls into other files, but shares that exceed the whole must overlap.
        overlap = weight + self._planned_weight - 1 if weights.are_shares else 0
        if not threaded and overlap <= _NOISE:
            return False
        if entry.record.serial_share is not None:
            own = entry.record.serial_share + weights.joint(self._inside(entry, "serial"))
        else:
            own = weight - max(weights.joint(threaded + self._inside(entry, "blocked")), overlap)
        return is_time_step(weight, own, max(weights.joint(threaded), overlap))

    def _heads(self) -> list[Entry]:
        heads = []
        spoken_for: set[Key] = set()
        for entry in self.weights.heaviest_first(self._entries.values()):
            if entry.key not in spoken_for and not self._defers(entry):
                heads.append(entry)
                spoken_for |= entry.details.inside
        return heads

    def _defers(self, entry: Entry) -> bool:
        """Whether the loops inside it say more about its nest than it does."""
        state = self.states[entry.key]
        if state in ("outer", "nested"):
            return True
        if self._has_threads(entry):
            return False
        inner = self._inside(entry, *_THREADED)
        if state == "blocked":
            hope = _hope(entry.record)
            inner += [it for it in self._inside(entry, "blocked") if _hope(it.record) > hope]
        elsewhere = 0 if state in _THREADED else self._elsewhere(entry)
        return self.weights.joint(inner) + elsewhere > self.weights[entry] / 2

    def _elsewhere(self, entry: Entry) -> float:
        """A lower bound on its share in loops that `inside` lacks, as those of other files."""
        weights, record = self.weights, entry.record
        if not weights.are_shares or record.recursion:
            return 0
        if record.serial_share is not None:
            known = weights.joint(self._inside(entry, *get_args(State)))
            return max(weights[entry] - record.serial_share - known, 0)
        if weights[entry] <= 1 / 2:
            return 0
        lighter = (
            weights[it]
            for it in self._entries.values()
            if weights[it] < weights[entry] and it.key not in entry.details.inside
        )
        return max(weights[entry] + max(lighter, default=0) - 1, 0)


def own_state(record: LoopRecord) -> State:
    if is_threaded(record) or record.decision == "nested":
        return record.decision
    if record.offload and record.offload.data:
        return "outer"
    for obstacle in record.obstacles:
        if obstacle.code in _BY_REASON:
            return _BY_REASON[obstacle.code]
    if record.transformations:
        return "restructured"
    return "blocked" if is_blocked(record) else "serial"


def _hope(record: LoopRecord) -> tuple[bool, bool]:
    """Greater for a loop that a change is likelier to give threads."""
    return any(each.suffices for each in record.obstacles), record.verdict != "dependent"
