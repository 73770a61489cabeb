"""Divergences without a nested run: closed forms, forecasts, and one posterior from another.

Every function takes ``units="nats"`` or ``"bits"``. The dimensionality d has no unit.
"""

from nsinfo.divergence.approximate import Approximations, approximations
from nsinfo.divergence.entropies import cross_entropy, entropy, kl, mutual_information
from nsinfo.divergence.forecasts import Forecast, forecast, gaussian_in_box, volume_ratio
from nsinfo.divergence.normals import Gain, gaussian
from nsinfo.divergence.runs import RunDivergence, between

__all__ = [
    "Approximations",
    "Forecast",
    "Gain",
    "RunDivergence",
    "approximations",
    "between",
    "cross_entropy",
    "entropy",
    "forecast",
    "gaussian",
    "gaussian_in_box",
    "kl",
    "mutual_information",
    "volume_ratio",
]
