"""Cut rows into blocks, and fold a step over them on threads, with a result that no timing can change."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from contextvars import ContextVar
from functools import cache, reduce
from itertools import pairwise
from typing import Any

import numpy as np

BLOCK_CELLS = 1_400_000  # 11 MB: within the last-level cache, yet enough work to hide Python's cost for each call
BLOCK_ROWS = (1 << 10, 1 << 17)
TALL = 20_000
LANES = 8  # fixed, so that sums are grouped alike, and so round alike, on any number of cores

_abandoned: ContextVar[threading.Event | None] = ContextVar("abandoned", default=None)
_lock = threading.Lock()
_holders: list[Any] = []  # one for each, of which the first can restore the shared pools
_own_pools = threading.Lock()
if hasattr(os, "register_at_fork"):  # a child must not inherit a lock that another thread holds
    os.register_at_fork(before=_lock.acquire, after_in_parent=_lock.release, after_in_child=_lock.release)


def windows(start: int, stop: int, width: int, least: int = 0) -> list[slice]:
    """Slices that cover the rows in blocks of equal size, for a matrix of `width` dense columns."""
    most = max(min(max(BLOCK_CELLS // width, BLOCK_ROWS[0]), BLOCK_ROWS[1]), least)
    count = -((start - stop) // most)
    if count <= 1:
        return [slice(start, stop)]
    count += -count % (LANES if count > LANES else 2)  # an equal share for each lane
    return [slice(*ends) for ends in pairwise(start + (stop - start) * k // count for k in range(count + 1))]


def fold[State](
    step: Callable[[slice], State], merge: Callable[[State, State], State], items: Sequence[slice]
) -> State:
    """Merge the steps' results in the order of `items`. If steps fail, the first one's error is raised."""

    def wanted_step(item: slice) -> State:
        stop_if_abandoned()
        return step(item)

    def run(lane: Sequence[slice]) -> State:
        with np.errstate(all="ignore"):  # steps look for non-finite values themselves, and name the row
            return reduce(merge, map(wanted_step, lane))

    if len(items) == 1:
        with quiet_blas(items[0].stop - items[0].start):
            return run(items)
    from concurrent.futures import ThreadPoolExecutor

    count = min(LANES, len(items))
    lanes = [items[len(items) * k // count : len(items) * (k + 1) // count] for k in range(count)]
    abandoned = threading.Event()
    pool = ThreadPoolExecutor(min(count, _cores()), initializer=_abandoned.set, initargs=(abandoned,))
    with _single_threaded_blas(), pool, np.errstate(all="ignore"):
        try:
            return reduce(merge, pool.map(run, lanes))
        finally:
            abandoned.set()


def stop_if_abandoned() -> None:
    """Ctrl-C reaches only the main thread, so a long step calls this to learn that nobody waits for it."""
    if (abandoned := _abandoned.get()) and abandoned.is_set():
        raise KeyboardInterrupt


def quiet_blas(rows: int, width: int = 1) -> AbstractContextManager[None]:
    """Keep BLAS's threads asleep during work on many rows, where they would only compete with ours or a parser's."""
    return _single_threaded_blas() if rows > TALL or rows * width > BLOCK_CELLS else nullcontext()


@contextmanager
def _single_threaded_blas() -> Iterator[None]:
    """Keep BLAS's own threads, which spin while they wait, from competing with ours."""
    with _shared_pools_limited(), _other_pools_limited():
        yield


@contextmanager
def _shared_pools_limited() -> Iterator[None]:
    """The setting is the process's, so the last holder restores what the first one found."""
    from threadpoolctl import OpenBLASController

    with _lock:
        _holders.append(None if _holders else _pools()[0].limit(limits=1))
        OpenBLASController.clear_controlling_thread()  # or no other thread could restore them
    try:
        yield
    finally:
        with _lock:
            if first := _holders.pop():
                first.restore_original_limits()
                OpenBLASController.clear_controlling_thread()


@contextmanager
def _other_pools_limited() -> Iterator[None]:
    """The setting may be the thread's or the process's, so one thread at a time changes it, and changes it back."""
    if not _own_pools.acquire(blocking=False):
        yield
        return
    try:
        with _pools()[1].limit(limits=1):
            yield
    finally:
        _own_pools.release()


@cache
def _pools() -> tuple[Any, Any]:
    """The BLAS libraries with one pool of threads for the whole process, and the others."""
    from threadpoolctl import ThreadpoolController

    blas = ThreadpoolController().select(user_api="blas")
    shared = blas.select(internal_api="openblas").select(threading_layer="pthreads")
    others = [one.filepath for one in blas.lib_controllers if one not in shared.lib_controllers]
    return shared, blas.select(filepath=others)


def _cores() -> int:
    affinity = getattr(os, "sched_getaffinity", None)
    return len(affinity(0)) if affinity else os.cpu_count() or 1
