"""Passes over a source's rows, a block of the model matrix at a time."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from operator import add

import numpy as np

from fitline.arrays import Indices, Matrix, Vector
from fitline.data.columns import Chunk
from fitline.data.sources.checksum import CHANGED
from fitline.data.sources.source import Source
from fitline.design.learn import require_rows
from fitline.design.reader import Rows, Tally
from fitline.design.spec import DesignSpec
from fitline.errors import DataError
from fitline.linalg import threads
from fitline.linalg.block import Block, Indicators
from fitline.linalg.triangle import Sweep, Triangle, of_products

# For each chunk whose memory the caller owns, the first pass's products and shift.
type Fingerprints = tuple[tuple[Matrix, Vector], ...]

UNCHANGED = 1e-12  # above the difference that another BLAS can make
PILOT_ROWS = 512  # enough for a first estimate of the means
SQUARES = (1e-280, 1e280)  # sums of squares outside this range underflow or overflow in the steps that follow


@dataclass(frozen=True, slots=True)
class Fitted:
    """The state of some rows. The fingerprints tell a later pass whether it sees the same ones."""

    triangle: Triangle
    tally: Tally
    fingerprints: Fingerprints

    def merge(self, other: Fitted) -> Fitted:
        triangle = self.triangle.merge(other.triangle)
        return Fitted(triangle, self.tally.merge(other.tally), self.fingerprints + other.fingerprints)


def block_of(
    spec: DesignSpec, rows: Rows, with_response: bool = True, *, level_codes: Mapping[str, Indices] | None = None
) -> Block:
    dense, coded = spec.matrix(rows.scope, with_response, level_codes)
    return Block(spec.width, dense, spec.dense_positions, tuple(Indicators(*part) for part in coded), rows.weights)


def fold_rows[State](
    spec: DesignSpec,
    step: Callable[[Rows], State],
    merge: Callable[[State, State], State],
    extra: int,
    chunk: Chunk,
    least: int = 0,
) -> State:
    """Fold over a chunk's usable rows, in blocks small enough for a step that makes `extra` further columns."""
    windows = threads.windows(0, chunk.rows, len(spec.dense_positions) + extra, least)
    return threads.fold(lambda window: step(spec.reader.usable(chunk, window, spec.learnt)), merge, windows)


def least_squares(spec: DesignSpec, source: Source) -> Fitted:
    """The state of all the source's rows."""
    fitted = source.fold_anywhere(spec.reader.request, partial(fit_chunk, spec, source.borrowed), Fitted.merge)
    require_rows(fitted.tally)
    return fitted


def require_unchanged(spec: DesignSpec, source: Source, fingerprints: Fingerprints) -> None:
    """Refuse to go on if values that the caller still owns were overwritten after the fit."""
    require_alike(lambda: fingerprints_of(spec, source), fingerprints)


def fingerprints_of(spec: DesignSpec, source: Source) -> Fingerprints:
    return source.fold(spec.reader.request, partial(_fingerprints, spec), add)


def _fingerprints(spec: DesignSpec, chunk: Chunk) -> Fingerprints:
    gram, shift, _ = _first_pass(spec, chunk)
    return ((gram, shift),)


def require_alike(take_again: Callable[[], Fingerprints], then: Fingerprints, *, reordered: int = 0) -> None:
    """Fingerprints may have a last axis over groups. `reordered` rows are now summed in another order."""
    try:
        now = take_again()
    except DataError:
        now = ()
    tolerance = UNCHANGED + reordered * float(np.finfo(float).eps)
    if len(now) != len(then) or not all(map(partial(_alike, tolerance), now, then, strict=True)):
        raise DataError(CHANGED)


def _alike(tolerance: float, now: tuple[Matrix, Vector], then: tuple[Matrix, Vector]) -> bool:
    if np.array_equal(now[0], then[0]):  # as is usual, and the only way for a group whose squares overflow
        return np.array_equal(now[1], then[1])
    lengths = np.sqrt(np.einsum("ii...->i...", then[0]))
    same_products = np.abs(now[0] - then[0]) <= tolerance * lengths[:, None] * lengths
    return bool(same_products.all() and np.array_equal(now[1], then[1]))


def fit_chunk(spec: DesignSpec, borrowed: bool, chunk: Chunk) -> Fitted:
    def sweep(step: Callable[[Block], Matrix], extra: int) -> Matrix:
        return fold_rows(spec, lambda rows: step(block_of(spec, rows)), np.add, extra, chunk)

    with threads.quiet_blas(chunk.rows, spec.width):
        gram, shift, tally = _first_pass(spec, chunk)
        _check_magnitudes(spec, gram.diagonal(), shift, tally, sweep)
        triangle = of_products(gram, shift, spec.precision, tally.used, sweep)
    return Fitted(triangle, tally, ((gram, shift),) if borrowed else ())


def _first_pass(spec: DesignSpec, chunk: Chunk) -> tuple[Matrix, Vector, Tally]:
    """The weighted products of the columns less a shift, which the first rows give."""
    shift: Vector | None = None

    def products(window: slice) -> tuple[Matrix, Tally]:
        nonlocal shift
        rows = spec.reader.usable(chunk, window, spec.learnt)
        block = block_of(spec, rows)
        if shift is None:
            shift = block.dense_means() if spec.formula.intercept else np.zeros(spec.width)
            shift[0] = 0
        return block.subtract(shift).weigh().gram(), rows.tally

    def merge(a: tuple[Matrix, Tally], b: tuple[Matrix, Tally]) -> tuple[Matrix, Tally]:
        return np.add(a[0], b[0], out=a[0]), a[1].merge(b[1])

    windows = threads.windows(0, chunk.rows, len(spec.dense_positions))
    with np.errstate(all="ignore"):
        state = products(windows[0] if len(windows) == 1 else slice(0, PILOT_ROWS))
        if len(windows) > 1:
            state = merge(state, threads.fold(products, merge, [slice(PILOT_ROWS, windows[0].stop), *windows[1:]]))
    assert shift is not None
    return state[0], shift, state[1]


def _check_magnitudes(spec: DesignSpec, squares: Vector, shift: Vector, tally: Tally, sweep: Sweep) -> None:
    if not tally.used or all(SQUARES[0] < square < SQUARES[1] for square in squares.tolist()):
        return

    def sizes(block: Block) -> Matrix:
        block = block.subtract(shift)
        sparse = tuple(
            Indicators(p.positions, p.codes, None if p.values is None else np.abs(p.values)) for p in block.sparse
        )
        return Block(block.width, np.abs(block.dense), block.positions, sparse).cross(np.ones((1, block.rows)))

    faulty = ~(squares < SQUARES[1])
    if not faulty.any():  # a column of zeros is merely aliased
        faulty = (squares <= SQUARES[0]) & (sweep(sizes, 0)[:, 0] > 0)
    if faulty.any():
        name = [*spec.names, spec.formula.response.text, "the weights"][int(faulty.argmax())]
        raise DataError(
            f"The values of {name}, or their weights, are too large or too small to be squared. Change units."
        )
