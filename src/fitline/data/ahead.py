"""Work on the next items while the caller is busy with this one."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, islice

IN_FLIGHT = 3  # enough to keep the parser's threads busy; each holds a block in memory


def ahead[Item, Result](work: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """`map`, in order, with a few items at a time on threads."""
    rest = iter(items)
    first = deque(islice(rest, 2))
    if len(first) < 2:
        yield from map(work, first)
        return
    from concurrent.futures import Future, ThreadPoolExecutor

    pending: deque[Future[Result]] = deque()
    with ThreadPoolExecutor(IN_FLIGHT) as pool:
        for item in chain((first.popleft() for _ in range(2)), rest):
            pending.append(pool.submit(work, item))
            if len(pending) > IN_FLIGHT:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
