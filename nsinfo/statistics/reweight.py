"""Another prior or likelihood on a run's own prior volumes, without sampling again."""

import math
from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any, TypeAlias, Unpack

import numpy as np
from numpy.typing import ArrayLike

from nsinfo.adapters.load import Source, load
from nsinfo.adapters.options import ReadOptions
from nsinfo.base.errors import InputError
from nsinfo.base.findings import Finding
from nsinfo.base.types import Array
from nsinfo.formulas.moments import effective_size, normalised
from nsinfo.formulas.same_distribution import misfit_log_p
from nsinfo.run.likelihoods import per_row
from nsinfo.run.nested import reweighted
from nsinfo.run.prior import Prior
from nsinfo.run.record import Run
from nsinfo.run.vetting import vetted
from nsinfo.statistics.draws import effective_samples
from nsinfo.statistics.prior_draws import prior_draws

PerRow: TypeAlias = ArrayLike | Callable[[Mapping[str, Array]], ArrayLike]

MIN_EFFECTIVE = 50
_MAX_MASS_OUTSIDE = 1e-3
_REJECTED = math.log(1e-3)
_NOTHING_LOST = -0.02


def reweight(
    source: Source,
    *,
    prior: Mapping[str, Any] | None = None,
    cut: PerRow | None = None,
    add_logL: PerRow | None = None,
    logL: PerRow | None = None,
    old_prior: Mapping[str, Any] | None = None,
    **options: Unpack[ReadOptions],
) -> Run:
    """Return the run under another prior or likelihood. Each row keeps its prior volume.

    Parameters
    ----------
    source
        Anything that `load` takes.
    prior
        New priors by name: bounds ``(low, high)`` for a uniform one, or a frozen scipy
        distribution. They must lie inside the old ones.
    cut
        True for the rows that stay in the prior, which is then normalised again.
    add_logL, logL
        A log-likelihood to add to the run's, or one to replace it. Like `cut`, each is one value
        for each row of ``load(source)``, or a function of the parameter columns by name.
    old_prior
        The priors that were sampled, in the form of `prior`. They are needed only if the source
        does not declare them and they are not uniform.

    Raises
    ------
    InputError
        If the new prior reaches outside the old, or under 50 effective samples remain.

    Examples
    --------
    >>> from nsinfo.demo import example_run
    >>> run = example_run("sh0es")
    >>> narrow = reweight(run, prior={"H0": (65, 80)})
    >>> round(narrow.moments.log_mass - run.moments.log_mass, 2)  # ln 4: a quarter of the width
    1.39
    """
    if all(change is None for change in (prior, cut, add_logL, logL)):
        raise InputError("give reweight something to change: prior=, cut=, add_logL= or logL=")
    run = load(source, prior=old_prior, **options)
    arrays = any(hasattr(given, "__len__") for given in (cut, add_logL, logL))
    as_given = np.array_equal(run.parameters.rows, np.arange(run.parameters.values.shape[0]))
    if arrays and not (as_given or isinstance(source, Run)):
        raise InputError(
            "loading sorted or dropped rows, so an array's order is ambiguous; give a function of "
            "the parameters, or pass run = nsinfo.load(source) and an array in its order"
        )
    new_logL = run.logL
    if logL is not None:
        # What the sampler could not enter stays forbidden: it has no rows to stand for it.
        new_logL = np.where(run.logL > -np.inf, _evaluate(logL, run, "logL"), -np.inf)
    if add_logL is not None:
        extra = _evaluate(add_logL, run, "add_logL")
        new_logL = np.add(new_logL, extra, out=new_logL.copy(), where=new_logL > -np.inf)

    ratio, priors, from_rows = _prior_change(run, prior or {})
    if cut is not None:
        keep = _evaluate(cut, run, "cut")
        if not np.isin(keep, (0, 1)).all():
            raise InputError("cut= must be True or False for each row")
        ratio, from_rows = ratio + np.where(keep, 0, -np.inf), True
    changed = reweighted(run, new_logL, ratio if priors or cut is not None else None)
    parameters = replace(
        run.parameters,
        priors={**run.parameters.priors, **priors},
        joint_prior=run.parameters.joint_prior or from_rows,
    )
    changed = replace(
        changed, parameters=parameters, renormalise=run.renormalise or from_rows, reported_logZ=None
    )
    _refuse_unsupported(changed)
    message = f"The run was reweighted, leaving {effective_samples(changed):.0f} effective samples."
    if from_rows:
        message += " The new prior was normalised on the run's own volumes."
    return vetted(changed.noting(Finding("reweighted", message, "note")))


def _evaluate(given: PerRow, run: Run, what: str) -> Array:
    if callable(given):
        given = given(dict(zip(run.names, run.samples.T, strict=True)))
    return per_row(np.full(len(run), given) if np.ndim(given) == 0 else given, what, len(run))


def _prior_change(run: Run, specs: Mapping[str, Any]) -> tuple[Array, dict[str, Prior], bool]:
    """Return ln(new / old prior), the new priors, and whether the rows must normalise them."""
    if not isinstance(specs, Mapping):
        raise InputError("prior= maps names to bounds (low, high) or scipy distributions")
    ratio, priors = np.zeros(len(run)), {name: Prior.of(spec) for name, spec in specs.items()}
    from_rows = bool(priors) and run.parameters.joint_prior
    whole = run.log_start > _NOTHING_LOST and run.forbidden == "zero"
    draws = prior_draws(run, 10**5, allowed_only=False) if priors and whole else None
    for name, new in priors.items():
        column = run.parameters.index(name)
        values = run.samples[:, column]
        if name in (run.parameters.derived or ()):
            raise InputError(f"{name} is derived, so it has no prior of its own; use cut=")
        own_draws = None if draws is None else draws[:, column]
        old, slack = run.parameters.priors.get(name), 0.0
        if old is None:
            old, slack = _uniform_prior(run, name, own_draws)
        elif own_draws is not None and misfit_log_p(old.cdf(own_draws)) < _REJECTED:
            # The declared prior is not the marginal one, so a cut joins it to other parameters.
            from_rows = True
        low, high = old.support()
        outside = 1 - float(np.diff(new.cdf(np.array([low - slack, high + slack])))[0])
        if outside > _MAX_MASS_OUTSIDE:
            raise InputError(
                f"{outside:.1%} of the new prior on {name} lies outside the old one, {old}, where "
                "the run knows nothing; narrow it, or sample the new prior afresh"
            )
        old_density = old.logpdf(np.clip(values, low, high))
        ratio += np.where(old_density > -np.inf, new.logpdf(values), -np.inf)
        ratio -= np.where(old_density > -np.inf, old_density, 0)
    return ratio, priors, from_rows


def _uniform_prior(run: Run, name: str, draws: Array | None) -> tuple[Prior, float]:
    """Return the uniform prior that the run shows, and how far beyond its bounds may lie."""
    values, cube = run.column(name), run.parameters.unit_cube
    low, high = float(values.min()), float(values.max())
    for axis in [] if cube is None or run.log_prior_ratio is not None else cube.T:
        width, start = np.polyfit(axis, values, 1)
        if np.abs(start + width * axis - values).max() < 1e-9 * (high - low):
            return Prior.uniform(*sorted((start, start + width))), 1e-8 * abs(width)
    if draws is not None and low < high:
        margin = (high - low) / draws.size
        uniform = Prior.uniform(low - margin, high + margin)
        if misfit_log_p(uniform.cdf(draws)) > _REJECTED:
            return uniform, 7 * margin
    raise InputError(
        f"the prior that {name} was sampled with is not declared, and the run does not show it to "
        f"be uniform; give it, as in old_prior={{{name!r}: (low, high)}}"
    )


def _refuse_unsupported(run: Run) -> None:
    if (size := effective_samples(run)) < MIN_EFFECTIVE:
        raise InputError(
            f"only {size:.0f} effective samples remain after reweighting, and {MIN_EFFECTIVE} are "
            "needed; make a smaller change, or sample the new problem afresh"
        )
    if run.kind == "posterior" or not run.renormalise:
        return
    if run.log_start < _NOTHING_LOST and run.forbidden == "zero":
        raise InputError(
            "the sampler threw its forbidden draws away, so their share of the new prior is "
            'unknown; pass forbidden="prior", or sample the new prior afresh'
        )
    if (size := effective_size(normalised(run.log_prior_weights)[0])) < MIN_EFFECTIVE / 5:
        raise InputError(
            f"only {size:.0f} effective samples measure the new prior's volume; give it as "
            "prior= for each parameter, or sample it afresh"
        )
