from itertools import combinations

import numpy as np
import pytest
from helpers import noise, refused
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import fitline as fl

_rng = np.random.default_rng(0)
SPECIES = ["Quercus robur", "Fagus sylvatica", "Pinus $sylvestris^$", "<script>Picea abies", "Acer", "Tilia cordata"]
_codes, _rain = _rng.integers(6, size=600), _rng.uniform(300, 2000, 600)
DATA = {"species": np.array(SPECIES)[_codes], "Mean annual rain (mm)": _rain, "y": _codes + _rain / 300}


@pytest.mark.parametrize("cp", [1, 0.05, 0.0005])
def test_no_text_of_a_drawing_overlaps_or_is_cut_off(cp):
    fit = fl.tree("y ~ .", DATA, cp=cp)
    made = fit.plot()
    FigureCanvasAgg(made).draw()
    boxes = [text.get_window_extent() for text in made.axes[0].texts]
    assert len(boxes) == 5 * len(fit.tidy()) + 2
    assert not any(one.overlaps(other) for one, other in combinations(boxes, 2))
    assert all(made.bbox.contains(*corner) for box in boxes for corner in box.corners())


def test_a_drawing_goes_into_the_callers_axes():
    fit, ax = fl.tree("y ~ .", DATA, cp=0.05), Figure().add_subplot()
    assert fit.plot(ax=ax) is ax.figure
    with refused("one matplotlib Axes"):
        fit.plot(ax=[ax, ax])


def test_the_plots_hold_the_tables_numbers():
    fit = fl.tree("y ~ .", DATA)
    table, line = fit.pruning().tidy(), fit.pruning().plot().axes[0].lines[0]
    np.testing.assert_array_equal(line.get_data(), [table["leaves"], table["cv_error"]])
    shares = fit.importance().plot().axes[0].lines[0].get_xdata()
    np.testing.assert_allclose(shares, 100 * fit.importance().tidy()["share"])
    assert fit.plot("species").axes[0].get_xlabel() == "species"


def test_the_report_says_what_was_found_and_keeps_labels_as_text(tmp_path):
    fl.tree("y ~ .", DATA, cp=0.01).report(tmp_path / "tree.html")
    page = (tmp_path / "tree.html").read_text("utf-8")
    assert [
        part for part in ("The first split is on", "&lt;script&gt;Picea", "rpart::rpart(") if part not in page
    ] == []
    assert "<script>Picea" not in page
    fl.tree("y ~ x0", noise(100)).report(tmp_path / "tree.html")
    assert "The tree has no split" in (tmp_path / "tree.html").read_text("utf-8")
