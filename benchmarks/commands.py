"""The commands as whole processes, with their peak memory: python benchmarks/commands.py [--huge] [WORD...]

Prints Markdown tables, and each row on standard error as it finishes. The variable ROWS can list other sizes.
"""

import compileall
import os
import shlex
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from timing import machine

FITLINE = [sys.executable, "-m", "fitline"]
SIZES = [int(rows) for rows in os.environ.get("ROWS", "100 10_000 1_000_000").split()]
FORMULA = "y ~ a + b + c + d"
STATSMODELS = """
import sys, pandas, statsmodels.formula.api as smf
print(smf.ols(sys.argv[2], pandas.read_csv(sys.argv[1])).fit().summary())
"""
POLARS_DS = """
import sys, polars, polars_ds
print(polars.read_csv(sys.argv[1]).select(polars_ds.lin_reg_report(*"abcd", target="y", add_bias=True)))
"""
# In a process of its own, since a child's peak memory starts from its parent's.
WRITE = """
import sys, numpy as np, polars as pl
rng, rows = np.random.default_rng(0), int(sys.argv[2])
with open(sys.argv[1], "wb") as file:
    for start in range(0, rows, 10**6):
        x = rng.normal(50, 9, (4, min(rows - start, 10**6)))
        frame = pl.DataFrame({"y": x.mean(axis=0) + rng.normal(size=x.shape[1]), **dict(zip("abcd", x))})
        frame.write_csv(file, include_header=not start, float_precision=6)
"""
WRITE_STUDY = """
import sys
sys.path.insert(0, sys.argv[3])
from workloads.common import simulate
used = "y a b c g k count seen skewed wavy uptake treated grouped".split()
simulate(int(sys.argv[2])).select(used).write_csv(sys.argv[1], float_precision=6)
"""
# DATA follows the first word. The commands run in a temporary folder.
COMMANDS = """
fit 'y ~ a + b + c'
fit 'y ~ a + b + c' --by k
fit 'count ~ a + b' --family poisson --profile
fit 'seen ~ a + b' --family poisson --zeros '~ 1'
fit 'uptake ~ top * a / (half + a)' --method nls
fit 'grouped ~ a + b + (1 | k)'
fit 'wavy ~ s(a) + s(b)'
fit 'y ~ a + b + c' --method tree --cp 0.01
anova 'y ~ a + b + c'
drop1 'y ~ a + b + c'
select 'y ~ a + b + c + g'
compare 'y ~ a' 'y ~ a + b + c'
table 'y ~ a' 'y ~ a + b + c'
test 'y ~ a + b + c' 'a = 1'
check 'y ~ a + b + c'
check 'skewed ~ a' --mend
sensitivity 'y ~ a + b + c'
means 'treated ~ a + g' g --letters
means 'treated ~ a + g' g --control site0
slopes 'y ~ a * g' a --by g
calibrate 'y ~ a' 33
cross-validate 'y ~ a + b + c'
score 'y ~ a + b + c' study.csv
predict 'y ~ a + b + c' --at a=1,b=1,c=1
augment 'y ~ a + b + c' -o out.parquet
plot 'y ~ a' -o out.png
explore 'y ~ a' -o out.html
report 'y ~ a + b + c' -o out.html
cor
describe
clean -o out.csv
"""
WITHOUT_DATA = ["examples", "guess -o out.html", "report example:airquality 'Ozone ~ Temp' -o out.html"]


def run(command, folder):
    """Seconds and megabytes."""
    with tempfile.TemporaryFile("w+") as errors:
        start = time.perf_counter()
        process = subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, stderr=errors, cwd=folder)
        _, status, usage = os.wait4(process.pid, 0)
        seconds = time.perf_counter() - start
        if status:
            errors.seek(0)
            raise SystemExit(f"{command} failed:\n{errors.read()}")
    return seconds, usage.ru_maxrss / 1e3


def measure(name, commands, folder, rounds=1):
    """A cell for each command: its median time and its peak memory. The commands take turns."""
    turns = [[run(command, folder) for command in commands] for _ in range(rounds)]
    cells = []
    for own in zip(*turns, strict=True):
        seconds, megabytes = zip(*own, strict=True)
        cells.append(f"{statistics.median(seconds):.2f} s, {max(megabytes):,.0f} MB")
    print(f"{name}: {'; '.join(cells)}", file=sys.stderr)
    return cells


def print_table(header, rows):
    print(f"\n| {' | '.join(header)} |\n| :-- |" + " --: |" * (len(header) - 1))
    for row in rows:
        print(f"| {' | '.join(cell.replace('|', r'\|') for cell in row)} |", flush=True)


def beside_peers(folder):
    def row(rows, peer, script, rounds):
        run([sys.executable, "-c", WRITE, path := folder / "plain.csv", rows], folder)
        name = f"fit, {rows:,} rows, {path.stat().st_size / 1e6:,.0f} MB"
        commands = [[*FITLINE, "fit", path, FORMULA]]
        if not peer:
            return [name, *measure(name, commands, folder), "", ""]
        ours, theirs = measure(name, [*commands, [sys.executable, "-c", script, path, FORMULA]], folder, rounds)
        return [name, ours, peer, theirs]

    yield row(100, "statsmodels", STATSMODELS, 7)
    yield row(8 * 10**6, "polars and polars-ds", POLARS_DS, 3)
    if "--huge" in sys.argv:
        yield row(8 * 10**7, None, None, 1)


def every_command(lines, folder):
    for rows in SIZES:
        (folder / str(rows)).mkdir()
        run([sys.executable, "-c", WRITE_STUDY, "study.csv", rows, Path(__file__).resolve().parent], folder / str(rows))
    for line in lines:
        name, *rest = shlex.split(line)
        command = [*FITLINE, name, "study.csv", *rest]
        yield [f"`{line}`", *(measure(f"{line}, {rows:,} rows", [command], folder / str(rows))[0] for rows in SIZES)]


def main():
    print(machine("polars", "polars-ds", "statsmodels"))
    compileall.compile_dir(Path(__file__).parent.parent / "src", quiet=1)
    words = [word for word in sys.argv[1:] if word != "--huge"]
    lines = [line for line in COMMANDS.strip().splitlines() if not words or any(word in line for word in words)]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        if not words:
            print_table(["Workload", "fitline", "Peer", "Its time"], list(beside_peers(folder)))
            alone = [[f"`{line}`", *measure(line, [FITLINE + shlex.split(line)], folder)] for line in WITHOUT_DATA]
            print_table(["Command", "Time"], alone)
        print_table(["Command", *(f"{rows:,} rows" for rows in SIZES)], list(every_command(lines, folder)))


if __name__ == "__main__":
    main()
