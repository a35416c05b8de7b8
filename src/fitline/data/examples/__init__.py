"""The data sets that ship with fitline."""

from dataclasses import dataclass
from pathlib import Path

import polars as pl

from fitline.data.forks import require_threads
from fitline.errors import DataError, nearest, quoted

EXAMPLE_PREFIX = "example:"


@dataclass(frozen=True, slots=True)
class Example:
    about: str
    formula: str
    credit: str


EXAMPLES = {
    "airquality": Example(
        "Daily ozone and weather in New York, May to September 1973",
        "Ozone ~ Temp",
        "New York State Department of Conservation and US National Weather Service, by way of R's datasets package",
    ),
    "anscombe": Example(
        "Four sets of points that share one regression line",
        "y2 ~ x2",
        "Anscombe (1973), The American Statistician 27, by way of R's datasets package",
    ),
    "cwd": Example(
        "Shoreline trees (per km), basal area of coarse woody debris (m² per km) and cabins (per km) at 16 lakes",
        "debris_area ~ tree_density",
        "Christensen, Herwig, Schindler and Carpenter (1996), Ecological Applications 6, Table 1",
    ),
    "degrees": Example("Celsius and Fahrenheit: an exact line", "degF ~ degC", "The definition of the two scales"),
    "faithful": Example(
        "Eruptions of the Old Faithful geyser and the waits between them, in minutes",
        "eruptions ~ waiting",
        "Härdle (1991), Smoothing Techniques with Implementation in S, by way of R's datasets package",
    ),
    "iris": Example(
        "Sepals and petals of three species of iris, in cm",
        "Sepal.Width ~ Sepal.Length * Species",
        "Anderson (1935) and Fisher (1936), Annals of Eugenics 7, by way of R's datasets package",
    ),
    "oats": Example(
        "Yields of three varieties of oats at four doses of nitrogen, in a split plot with six blocks",
        "yield ~ nitro + Variety + (1 | Block/Variety)",
        "Yates (1935), Supplement to the Journal of the Royal Statistical Society 2, by way of R's nlme package",
    ),
    "outdoors": Example(
        "Hours that eight friends spend outdoors at two temperatures",
        "hours ~ degC",
        "A textbook table; its author is not recorded",
    ),
    "penguins": Example(
        "Sizes of adult penguins of three species near Palmer Station, Antarctica",
        "body_mass ~ flipper_len * species",
        "Palmer Station Antarctica LTER and K. Gorman (2020), by way of R's datasets package",
    ),
    "sleepstudy": Example(
        "Reaction times (ms) of 18 people on ten days of a study of sleep restriction",
        "Reaction ~ Days + (Days | Subject)",
        "Belenky and others (2003), Journal of Sleep Research 12, by way of R's lme4 package",
    ),
    "sparrows": Example(
        "Wing length (cm) and age (days) of 13 young sparrows",
        "wing ~ age",
        "A textbook table, from Zar's Biostatistical Analysis",
    ),
}


def dataset(name: str) -> pl.DataFrame:
    """A shipped data set, as a polars frame. `fitline examples` lists them with their credits."""
    if str(name) not in EXAMPLES:
        raise DataError(f"There is no example {quoted(name)}. {nearest(str(name), EXAMPLES, 'examples')}")
    require_threads()
    table = Path(__file__).with_name(f"{name}.csv").read_bytes()
    return pl.read_csv(table, null_values="NA", infer_schema_length=None)
