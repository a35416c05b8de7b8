"""The data and R's answers of reference/selection.R."""

import json
from pathlib import Path

import polars as pl

R = json.loads((Path(__file__).parent / "reference" / "selection.json").read_text())
DATA = pl.DataFrame(R["data"], strict=False)
