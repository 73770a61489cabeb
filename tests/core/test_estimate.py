import numpy as np
import pytest

from nsinfo import Estimate, InputError


def estimate(value, error):
    return Estimate(value, value + error * np.array([-1.0, 0, 1]))


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (-16.1973, 0.1234, "-16.20 ± 0.12"),
        (-0.001, 0.5, "0.00 ± 0.50"),
        (-1e9 - 0.123, 0.09996, "-1000000000.12 ± 0.10"),
        (1.2e-7, 3.3e-8, "(1.20 ± 0.33)e-7"),
        (5.123e200, 1e199, "(5.12 ± 0.10)e200"),
        (2, 0, "2 ± 0"),
    ],
)
def test_values_are_rounded_to_their_errors(value, error, text):
    assert str(estimate(value, error)) == text


def test_arithmetic_keeps_correlations():
    a = estimate(3, 0.5)
    assert ((a + a).error, (np.float64(2) * a - a).error, (1 - a).value) == (1, 0.5, -2)
    with pytest.raises(InputError, match="n_draws"):
        a + Estimate(0, np.zeros(5))
