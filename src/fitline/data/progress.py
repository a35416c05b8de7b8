"""How far the current work has come, for a terminal to show."""

from collections.abc import Collection, Iterator

rows_read = 0
step = ""


def steps[Item](items: Collection[Item], noun: str) -> Iterator[Item]:
    """The items of a slow loop, each shown as in "fold 3 of 10". Loops within that loop are not shown."""
    global step
    if step:
        yield from items
        return
    try:
        for at, item in enumerate(items, 1):
            step = f"{noun} {at:,} of {len(items):,}"
            yield item
    finally:
        step = ""


def described() -> str:
    return step or (f"{rows_read:,} rows read" if rows_read else "")
