# SPDX-License-Identifier: GPL-2.0
"""What the summary makes of losses, from recordings whose every tick and counter is chosen."""

import pytest
from recording_spec import COUNTERS, END, GAP, HEALTH, SESSION, THREAD, TICK
from test_recording import leb, pack, sized, wtread

RUNNING, SLEEPING, LOST = 0, 2, 0x36
OLD_COUNTERS = COUNTERS[:COUNTERS.index("ticks_in_gaps")]


def messages(*groups, counters=COUNTERS, gap=0, options=(), **counts):
    """Of 1,000 ticks. A group is a number of threads, and their new states by tick."""
    threads = [changes for count, changes in groups for _ in range(count)]
    records, now = sized(THREAD, b"\1\1\0t\0") * len(threads), 0
    records += sized(GAP, b"\1" + leb(gap)) if gap else b""
    for tick in sorted({tick for changes in threads for tick in changes}):
        records, now = records + bytes([TICK]) + leb(tick - now), tick
        for changes in threads:
            # With no change, only the switch count is given, and it stays the same.
            records += bytes([128 | 2, 1, changes[tick]] if tick in changes else [128 | 64, 1, 0])
    counts["module_ticks"] = 1000
    records += sized(HEALTH, leb(2 ** len(counters) - 1)
                     + b"".join(leb(counts.get(name, 0)) for name in counters))
    data = pack(sized(SESSION, b"\x64" + bytes(7)), records + bytes([TICK]) + leb(1000 - now),
                sized(END, leb(1000) + b"\0"))
    return wtread("-i", "-", *options, input=data)[1].splitlines()


BUSY = (1, {0: RUNNING, 100: LOST, 700: RUNNING})


@pytest.mark.parametrize("idle", [{0: SLEEPING}, {0: RUNNING, 5: SLEEPING, 995: RUNNING}],
                         ids=["asleep", "starting and ending"])
def test_idle_threads_do_not_dilute_the_loss(idle):
    totals, _ = messages(BUSY, (9999, idle), lost_torn=600)
    assert "; 60.0% lost in the 1 thread that ran (<0.01% of all), " in totals


def test_threads_that_wake_count_as_having_run():
    totals, _ = messages(BUSY, (1, {0: SLEEPING, 500: SLEEPING}), lost_torn=600)
    assert "; 30.0% lost, " in totals


@pytest.mark.parametrize("counts, cause", [
    (dict(lost_ring=600), "the ring was full"),
    (dict(lost_torn=600), "threads ran while they were being captured"),
    (dict(lost_budget=600, ticks_skipped=600), "ticks were skipped, for the module's CPU cap;"),
    (dict(lost_budget=600, ticks_skipped=600, ticks_late=590), "timer or worker was held up"),
    (dict(lost_budget=600, ticks_skipped=600, counters=OLD_COUNTERS), "CPU cap or a late timer"),
    (dict(lost_budget=600), "more threads woke than"),
    (dict(lost_budget=600, counters=OLD_COUNTERS), "more threads woke than"),
    (dict(lost_budget=600, ticks_skipped=3), "more threads woke than"),
    (dict(lost_budget=600, ticks_skipped=900, ticks_in_gaps=900), "more threads woke than"),
])
def test_the_cause_is_the_real_one(counts, cause):
    _, advice = messages(BUSY, **counts)
    assert cause in advice and "; " in advice


def test_first_samples_are_a_cause_of_their_own():
    _, advice = messages((500, {8: SLEEPING}), lost_budget=4000)
    assert "lost: 500 threads had to wait their turn for a first sample" in advice


def test_a_negligible_loss_gets_no_advice():
    totals, = messages((1, {0: RUNNING, 5: LOST, 6: RUNNING}), (9, {0: RUNNING}), lost_torn=1)
    assert "; 0.01% lost, " in totals


@pytest.mark.parametrize("unseen, gap, options, is_told", [
    (1, 0, [], False), (10, 0, [], True), (10, 0, ["-q"], False), (1, 5, ["-q"], True)])
def test_unseen_threads_are_told_when_they_matter(unseen, gap, options, is_told):
    lines = messages((30, {0: SLEEPING}), threads_unseen=unseen, gap=gap, options=options)
    assert any(f"unseen: {unseen} more thread" in line for line in lines) == is_told
