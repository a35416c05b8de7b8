"""Bounds on a model's size, far above real use, that turn a slip into a message instead of a frozen machine."""

FORMULA_LENGTH = 100_000
NESTING = 50
TERMS = 5_000
TERM_PAIRS = 2_000_000  # products tried while expanding, most of which may be repeats
POLY_DEGREE = 25
COLUMNS = 5_000  # each of the solver's square matrices then takes 200 MB
SPLINE_DEGREE = 10
SPLINE_COLUMNS = 200
SMOOTH_COLUMNS = 1_000
