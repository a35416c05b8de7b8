import subprocess
import sys

import numpy as np
import pytest
from scipy.stats import shapiro

from fitline.inference.shapiro import shapiro_wilk


@pytest.mark.parametrize("count", [3, 4, 5, 6, 11, 12, 50, 5000])
@pytest.mark.parametrize("law", ["normal", "exponential"])
def test_it_agrees_with_scipy(count, law):
    values = getattr(np.random.default_rng(count), law)(size=count)
    assert shapiro_wilk(1e6 + values) == pytest.approx(tuple(shapiro(values)), rel=1e-5, abs=0)


@pytest.mark.parametrize("count", range(3, 13))
def test_the_least_normal_values_have_a_p_value(count):
    assert 0 <= shapiro_wilk(np.eye(count)[0])[1] < 0.002


def test_a_check_does_without_the_slow_import():
    program = "fl.lm('Ozone ~ Temp', fl.dataset('airquality')).check(); print('scipy.stats' in sys.modules)"
    result = subprocess.run([sys.executable, "-c", f"import sys, fitline as fl; {program}"], capture_output=True)
    assert result.stdout.strip() == b"False"
