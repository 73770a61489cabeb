"""The divergence between two multivariate normal distributions."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from numpy.typing import ArrayLike

from nsinfo.base.findings import Finding
from nsinfo.base.result import Result
from nsinfo.base.table import Table, symbol
from nsinfo.base.units import Units, nats_per
from nsinfo.divergence.inputs import covariance_root, in_order, labels_of, vector
from nsinfo.formulas.gaussians import between_gaussians


@dataclass(frozen=True, eq=False, repr=False)
class Gain(Result):
    """A calculated divergence, which has no sampling error. ``float()`` gives its `D_KL`.

    Attributes
    ----------
    D_KL, d
        The mean of the log density ratio, in `units`, and twice its variance in nats.
    """

    D_KL: float
    d: float
    units: Units = "nats"
    findings: tuple[Finding, ...] = ()

    def __float__(self) -> float:
        return self.D_KL

    def table(self) -> Table:
        """Return D_KL and d."""
        rows = [(symbol("D_KL"), self.D_KL), (symbol("d"), self.d)]
        return Table(["statistic", "value"], rows, f"Divergence ({self.units})")

    def _contents(self) -> Mapping[str, Any]:
        return {"D_KL": self.D_KL, "d": self.d, "units": self.units}


def gaussian(
    mean_p: ArrayLike,
    cov_p: ArrayLike,
    mean_q: ArrayLike,
    cov_q: ArrayLike,
    *,
    units: Units = "nats",
) -> Gain:
    r"""Return KL(p‖q) and d for two normal distributions, such as a posterior and its prior.

    With :math:`A = \Sigma_q^{-1}\Sigma_p` and :math:`\delta = \mu_p - \mu_q`,

    .. math::
        D_{KL} = \tfrac12 [\mathrm{tr}(A - 1) - \ln\det A + \delta^T \Sigma_q^{-1} \delta], \qquad
        d = \mathrm{tr}(A - 1)^2 + 2\, \delta^T A \Sigma_q^{-1} \delta.

    Parameters
    ----------
    mean_p, mean_q
        One number for each parameter. pandas objects are matched by their labels.
    cov_p, cov_q
        Positive definite covariances, or their diagonals: variances, not standard deviations.

    Examples
    --------
    A Gaussian ten times narrower than its prior gains less than ln 10 = 2.30 nats:

    >>> round(gaussian(0, 0.1**2, 0, 1).D_KL, 4)
    1.8076
    """
    names = labels_of(mean_p, cov_p, mean_q, cov_q)
    mean_p, mean_q = in_order(mean_p, names, "mean_p"), in_order(mean_q, names, "mean_q")
    cov_p, cov_q = in_order(cov_p, names, "cov_p"), in_order(cov_q, names, "cov_q")
    first = vector(mean_p, "mean_p")
    D_KL, d = between_gaussians(
        first - vector(mean_q, "mean_q", first.size),
        covariance_root(cov_p, "cov_p", first.size),
        covariance_root(cov_q, "cov_q", first.size),
    )
    return Gain(D_KL / nats_per(units), d, units)
