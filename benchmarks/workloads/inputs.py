"""`lm` from each source and on each shape of data, beside polars-ds after polars has read what it needs."""

from functools import partial

import numpy as np
import polars as pl
import polars_ds as pds
import pyarrow as pa

import fitline as fl
from workloads.common import FORMULA, XS, Peer, Workload

A, B, C = map(pl.col, XS)
USED = ["y", *XS]
SHEET_ROWS = 100_000  # a million take a minute to write


def report(frame, columns=XS, **options):
    return frame.select(pds.lin_reg_report(*columns, target="y", add_bias=True, **options)).unnest(pl.all())


def estimates(ours, theirs):
    """Sorted, since polars-ds puts the intercept last."""
    return np.sort(ours["estimate"]), np.sort(theirs["beta"])


def last_statistic(ours, theirs):
    """The highest power's t is the same for raw and orthogonal polynomials."""
    return ours["statistic"][-1], theirs["t"][-2]


def fitted(formula, data, **options):
    return fl.lm(formula, data, **options).tidy()


def sources(frame, folder):
    frame = frame.select(*USED, "w", "g", "k", "t", "dead")
    frame.write_csv(csv := folder / "data.csv")
    frame.write_parquet(parquet := folder / "data.parquet")
    for at, part in enumerate(frame.iter_slices(len(frame) // 10)):
        part.write_csv(folder / f"part{at}.csv")
    parts = str(folder / "part*.csv")
    pandas, arrays = frame.to_pandas(), {name: frame[name].to_numpy() for name in USED}
    arrow = pa.Table.from_batches(frame.to_arrow().to_batches(max(len(frame) // 40, 10)))
    inputs = {
        "polars": (frame, lambda: frame),
        "pandas": (pandas, lambda: pl.DataFrame({name: pandas[name].to_numpy() for name in USED})),
        "dict": (arrays, lambda: pl.DataFrame(arrays)),
        "chunked Arrow": (arrow, lambda: pl.from_arrow(arrow.select(USED))),
        "a LazyFrame": (frame.lazy(), lambda: frame.lazy().select(USED).collect()),
        "CSV": (csv, lambda: pl.read_csv(csv, columns=USED)),
        "Parquet": (parquet, lambda: pl.read_parquet(parquet, columns=USED)),
    }
    for name, (data, read) in inputs.items():
        peer = Peer("polars-ds", lambda read=read: report(read()), estimates)
        yield Workload(f"lm from {name}", partial(fitted, FORMULA, data), peer)
    peer = Peer("polars-ds", lambda: report(pl.scan_csv(parts).select(USED).collect()), estimates)
    yield Workload("lm from a scan of ten CSVs", lambda: fitted(FORMULA, fl.scan(parts)), peer)
    peer = Peer("polars", lambda: pl.read_csv(csv), lambda ours, theirs: (ours.drop("g"), theirs.drop("g")), 0)
    yield Workload("read, CSV", lambda: fl.read(csv), peer)

    def largest(ours, theirs):
        return ours.tidy()["max"][:4], theirs.filter(statistic="max").select(USED)

    yield Workload("describe", lambda: fl.describe(frame), Peer("polars", frame.describe, largest))

    if len(frame) <= SHEET_ROWS:
        frame.select(USED).write_excel(workbook := folder / "data.xlsx")
        peer = Peer("polars-ds", lambda: report(pl.read_excel(workbook)), estimates)
        yield Workload("lm from xlsx", lambda: fitted(FORMULA, workbook), peer)


def shapes(frame):
    gaps = frame.with_columns(pl.when(pl.col("t") % 10 != at).then(name) for at, name in enumerate(XS))
    whole, single = frame.with_columns((pl.col(XS) * 100).cast(int)), frame.select(USED).cast(pl.Float32)
    near = frame.with_columns(c=A + B + 1e-4 * C)

    def dummies():
        wide = frame.select("y", "a", "g").to_dummies("g").drop("g_site0")
        return report(wide, wide.columns[1:])

    def weighted():  # polars-ds's own weights fail under polars 2
        scaled = frame.select(pl.col(USED) * pl.col("w").sqrt(), one=pl.col("w").sqrt())
        return scaled.select(pds.lin_reg_report("one", *XS, target="y")).unnest(pl.all())

    def products():
        return report(frame.with_columns(d=A * B, e=A * C, f=B * C), "abcdef")

    def powers():
        return report(frame.with_columns(b=A * A, c=A * A * A))

    def case(name, data, theirs, formula=FORMULA, numbers=estimates, tolerance=1e-6, **options):
        peer = Peer("polars-ds", theirs, numbers, tolerance)
        return Workload(f"lm with {name}", partial(fitted, formula, data, **options), peer)

    yield case("missing values", gaps, lambda: report(gaps, null_policy="skip"))
    yield case("weights", frame, weighted, weights="w")
    yield case("a text factor", frame, dummies, "y ~ a + g")
    yield case("interactions", frame, products, "y ~ (a + b + c)^2")
    yield case("poly", frame, powers, "y ~ poly(a, 3)", last_statistic)
    yield case("integers", whole, lambda: report(whole))
    yield case("float32", single, lambda: report(single))
    # The peer's normal equations square the condition number.
    yield case("ill-conditioning", near, lambda: report(near), tolerance=1e-3)
    chosen = pl.col("g") != "site2"
    yield case("a subset", frame, lambda: report(frame.select(*USED, "g").filter(chosen)), subset="g != 'site2'")


def by_group(frame):
    def theirs():
        return frame.group_by("k").agg(pds.lin_reg_report(*XS, target="y", add_bias=True))

    def numbers(ours, theirs):
        return estimates(ours, theirs.drop("k").explode(pl.all()).unnest(pl.all()))

    yield Workload("lm_by", lambda: fl.lm_by(FORMULA, frame, "k").tidy(), Peer("polars-ds", theirs, numbers))
    yield Workload(
        "lm_by: glance and predict", lambda: ((fits := fl.lm_by(FORMULA, frame, "k")).glance(), fits.predict())
    )


def workloads(frame, folder):
    yield from sources(frame, folder)
    yield from shapes(frame)
    yield from by_group(frame)
