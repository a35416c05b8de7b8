import threading
from operator import add

import pytest

from fitline.linalg import threads


def test_an_interrupt_stops_the_steps_that_are_under_way(monkeypatch):
    monkeypatch.setattr(threads, "_cores", lambda: 2)
    started, finished = threading.Event(), []

    def step(item):
        if item.start == 0:
            started.wait(60)
            raise KeyboardInterrupt
        started.set()
        for _ in range(1000):
            threads.stop_if_abandoned()
            threading.Event().wait(0.01)
        finished.append(item)
        return 1

    with pytest.raises(KeyboardInterrupt):
        threads.fold(step, add, [slice(0, 1), slice(1, 2)])
    assert not finished
    threads.stop_if_abandoned()  # the caller's own thread goes on
