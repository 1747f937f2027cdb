"""One source loop, with all that is known about it: the planner's and the report's input."""

from irgraph.facts.sites import Site
from irgraph.facts.verdicts import Obstacle, Status, Verdict
from irgraph.support.immutable import immutable


@immutable
class Usage:
    """How a profile saw the loop used. The first two are means over its entries."""

    trips: float
    cycles: float
    share: float  # of the program's time
    resized: bool = False  # the profiled build had other constants


@immutable
class Loop:
    """A site with one verdict per IR loop that it became (templates, headers included twice).

    `obstacle` is None exactly if the loop may be threaded. It can come from the source's form as
    well as from a verdict, so a proved loop may still have one.
    """

    site: Site
    verdicts: tuple[Verdict, ...]
    status: Status
    obstacle: Obstacle | None
    usage: Usage | None = None
