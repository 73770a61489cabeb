"""Whether the fit that a joint run loses is explained by where its posterior lies.

A joint run in the wrong place, on further data, or with another constant in its likelihood passes
for a tension. But a real one pulls the joint posterior into the tails of the separate likelihoods.
"""

import math

import numpy as np

from nsinfo.base.findings import Finding
from nsinfo.base.types import Array
from nsinfo.formulas.densities.difference import Cloud
from nsinfo.formulas.densities.quadratic import Loss, loss_of_fit, n_terms
from nsinfo.run.record import Run
from nsinfo.statistics.summary import Summary
from nsinfo.statistics.tension.checks import CHECK_JOINT
from nsinfo.statistics.tension.result import Tension

_MAX_COLUMNS = 20
_MIN_SAMPLES, _SAMPLES_PER_TERM = 500, 4
_MAX_RESIDUAL = 0.25
_FAR_APART = 25


def unexplained_loss(result: Tension) -> list[Finding]:
    """Report a loss of fit that the posteriors do not account for."""
    d = max(result.measured_d.value, 0)
    chi2 = d - 2 * result.logS.value
    if chi2 < d + 1 + math.sqrt(2 * d):
        return []
    losses = [loss for one in result.separate if (loss := _loss(one, result.joint))]
    if len(losses) < len(result.separate):
        return _far_from_the_shift(result, chi2, d)
    expected = max(d + 2 * sum(loss.value for loss in losses), 0)
    noise = 2 * math.hypot(result.logS.error, *(loss.noise for loss in losses))
    # What a quadratic leaves out grows as the cube of the distance from the peak.
    misfit = 3 * sum(loss.residual for loss in losses) * (1 + expected) ** 1.5
    if chi2 < 1.1 * expected + 1 + 4 * noise + misfit:
        return []
    message = (
        f"The joint run loses {chi2:.1f} in chi^2, but where its posterior lies the separate "
        f"likelihoods lose only {expected:.1f}, so the tension is not real. {CHECK_JOINT}."
    )
    if any(one.run and one.run.parameters.anonymous for one in result.separate):
        return [Finding("joint-mismatch", f"{message} The columns were matched in order.")]
    return [Finding("joint-mismatch", message, "serious")]


def _loss(own: Summary, joint: Summary) -> Loss | None:
    """Return what one likelihood loses on the joint posterior, if a quadratic describes it."""
    if own.run is None or joint.run is None or own.run.parameters.incomplete:
        return None
    names = [name for name in own.run.names if name not in (own.run.parameters.derived or ())]
    needed = _SAMPLES_PER_TERM * n_terms(len(names))
    unmatched = own.run.parameters.anonymous and own.run.names != joint.run.names
    if unmatched or not set(names) <= set(joint.run.names):
        return None
    if not 0 < len(names) <= _MAX_COLUMNS or own.n_eff < needed:
        return None
    here, logL = _thinned(own.run, names, int(own.n_eff // max(needed, _MIN_SAMPLES)))
    there, _ = _thinned(joint.run, names, int(joint.n_eff // _MIN_SAMPLES))
    varies = np.ptp(here.points, axis=0) > 0
    if not (varies.any() and np.isfinite(here.points).all() and np.isfinite(there.points).all()):
        return None
    here, there = (Cloud(cloud.points[:, varies], cloud.weights) for cloud in (here, there))
    loss = loss_of_fit(here, logL, there)
    return loss if loss.residual < _MAX_RESIDUAL else None


def _thinned(run: Run, names: list[str], stride: int) -> tuple[Cloud, Array]:
    weights = run.weights[:: (stride := max(stride, 1))]
    kept = np.flatnonzero(weights > 1e-4 * weights.max())
    points = run.parameters.take(kept * stride).samples[:, [*map(run.parameters.index, names)]]
    return Cloud(points, weights[kept] / weights[kept].sum()), run.logL[kept * stride]


def _far_from_the_shift(result: Tension, chi2: float, d: float) -> list[Finding]:
    if chi2 < _FAR_APART + 5 * d or not result.shifts:
        return []
    if sum(float(one.chi2 or 0) for one in result.shifts) > chi2 / 10:
        return []
    message = (
        f"The joint run loses {chi2:.0f} in chi^2, yet the means of the separate posteriors lie "
        "close together. Either they are far from Gaussian, and sigma is rough, or the tension is "
        f"a constant in one of the likelihoods. {CHECK_JOINT}."
    )
    return [Finding("joint-mismatch", message)]
