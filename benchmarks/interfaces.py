"""Every function, interface and shape beside its fastest Python peer: python benchmarks/interfaces.py [WORD...]

Prints a Markdown table, worst ratio first, and each row on standard error as it finishes. Both sides start from the
same input, and both include the fit. It fails if a peer's answer differs. The variable ROWS can list other sizes.
"""

import gc
import os
import sys
import tempfile
import time
import warnings
from pathlib import Path
from typing import NamedTuple

from timing import machine
from workloads import inputs, kinds, linear, outputs
from workloads.common import simulate

SIZES = [int(rows) for rows in os.environ.get("ROWS", "100 10_000 1_000_000").split()]
ENOUGH, SLOW, SETTLE = 0.03, 0.5, 0.1  # seconds


class Cell(NamedTuple):
    seconds: float
    ratio: float | None = None
    agrees: bool = True

    def __str__(self):
        milliseconds = 1000 * self.seconds
        text = f"{milliseconds:,.0f}" if milliseconds >= 10 else f"{milliseconds:#.2g}".rstrip(".")
        if self.ratio is None:
            return f"{text} ms"
        digits = 1 if self.ratio >= 1 else 2
        return f"{text} ms, {self.ratio:.{digits}f}×{'' if self.agrees else ', **differs**'}"


def best_time(run, rows):
    """The best of three calls or more, or of fewer once they have taken half a second; and the answer."""
    gc.collect(1)
    if rows > 10_000:
        time.sleep(SETTLE)  # for the last contender's idle threads to stop spinning
    if rows <= 100:
        run()  # a first call pays for its imports
    times = []
    while (len(times) < 3 or sum(times) < ENOUGH) and sum(times) < SLOW:
        start = time.perf_counter()
        answer = run()
        times.append(time.perf_counter() - start)
    return min(times), answer


def measure(workload, rows):
    seconds, answer = best_time(workload.run, rows)
    if not (peer := workload.peer):
        return Cell(seconds)
    their_seconds, their_answer = best_time(peer.run, rows)
    gap = peer.disagreement(answer, their_answer)
    if not (agrees := gap <= peer.tolerance):
        print(f"{workload.name}: {peer.name} differs by {gap:.1e}", file=sys.stderr)
    return Cell(seconds, their_seconds / seconds, agrees)


def chosen(rows, words):
    frame = simulate(rows)
    with tempfile.TemporaryDirectory() as folder:
        for module in inputs, linear, kinds, outputs:
            for workload in module.workloads(frame, Path(folder)):
                if not words or any(word in workload.name for word in words):
                    yield workload


def worst_first(row):
    (_, peer), cells = row
    if peer:
        return 0, min(cell.ratio for cell in cells.values())
    return 1, -max(cell.seconds for cell in cells.values())


def main():
    warnings.simplefilter("ignore")
    print(machine("numpy", "scipy", "polars", "pandas", "polars-ds", "statsmodels", "scikit-learn"), end="\n\n")
    found = {}
    for rows in SIZES:
        for workload in chosen(rows, sys.argv[1:]):
            cell = measure(workload, rows)
            found.setdefault((workload.name, workload.peer.name if workload.peer else ""), {})[rows] = cell
            print(f"{workload.name}, {rows:,} rows: {cell}", file=sys.stderr)
    print(f"| Workload | Peer | {' | '.join(f'{rows:,} rows' for rows in SIZES)} |")
    print("| :-- | :-- |" + " --: |" * len(SIZES))
    for (name, peer), cells in sorted(found.items(), key=worst_first):
        print(f"| {name} | {peer} | {' | '.join(str(cells.get(rows, '')) for rows in SIZES)} |")
    if differing := [name for (name, _), cells in found.items() if not all(cell.agrees for cell in cells.values())]:
        raise SystemExit(f"The answers differ for: {'; '.join(differing)}")


if __name__ == "__main__":
    main()
