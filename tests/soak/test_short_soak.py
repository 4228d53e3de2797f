from soak.driver import overgrown, soak


def test_every_kind_of_cell_with_interrupts_and_visitors():
    first, last = soak(cell_count=60, interrupt_count=30, seed=1, rounds=1)
    assert last["interrupts that ended a cell"] > 0
    # Too short for the caches to fill, so only `./dev soak` can judge memory.
    assert not overgrown(first, last).keys() & {"descriptors", "threads", "timers"}
