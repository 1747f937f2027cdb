"""The one reader of what a program prints under PCC_STATS=1."""

from irgraph.tools.project.loop_stats import LoopStats, count_threaded, loop_stats, without_stats

SAID = (
    b"no line endpcc: my dir/a.c:3: 4 entries, 1 threaded, 20 us; 3 small\n"
    b"pcc: restructured my dir/a.c:3: 2 entries, 2 threaded, 500 us\n"
    b"pcc: total: 520 us of 900 us in these loops\n"
)


def test_a_restructured_nest_is_at_the_place_of_its_loop():
    assert loop_stats(SAID) == [
        LoopStats(False, "my dir/a.c", 3, 4, 1, 20, "; 3 small"),
        LoopStats(True, "my dir/a.c", 3, 2, 2, 500, ""),
    ]
    assert count_threaded(SAID) == 1


def test_the_programs_own_messages_stay():
    assert without_stats(SAID) == b"no line end"
