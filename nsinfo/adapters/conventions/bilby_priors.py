"""bilby's priors, from the names and arguments of their classes. None is imported."""

import math
import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from nsinfo.adapters.files.text import NUMBER
from nsinfo.run.prior import Prior


def prior_of(entry: Any) -> Prior | None:
    """Return the prior of one parameter, if it is one of bilby's analytical families."""
    if isinstance(entry, str):
        entry = _parsed(entry)
    if not isinstance(entry, Mapping) or not isinstance(given := entry.get("kwargs"), Mapping):
        return None
    if not str(entry.get("__module__")).startswith("bilby."):
        return None
    numbers = {key: float(value) for key, value in given.items() if isinstance(value, int | float)}
    try:
        prior = _family(str(entry.get("__name__")), numbers)
    except (KeyError, ValueError, OverflowError):
        return None
    return prior and replace(prior, periodic=given.get("boundary") == "periodic")


def ties_parameters(entry: Any) -> bool:
    """Say whether an entry is a constraint, or a prior that depends on other parameters."""
    name = str(entry.get("__name__")) if isinstance(entry, Mapping) else str(entry)
    return name.startswith(("Constraint", "Conditional", "Multivariate", "Joint", "Dirichlet"))


def _parsed(text: str) -> dict[str, Any]:
    """Early versions save a prior as the text of a call, such as ``Uniform(minimum=0, ...)``."""
    name, _, rest = text.partition("(")
    given = {key: float(value) for key, value in re.findall(rf"(\w+)=({NUMBER})[,)]", rest)}
    boundary = "periodic" if "boundary='periodic'" in rest else None
    return {"__module__": "bilby.", "__name__": name, "kwargs": {**given, "boundary": boundary}}


def _family(name: str, k: Mapping[str, float]) -> Prior | None:
    low, high = k.get("minimum", -math.inf), k.get("maximum", math.inf)
    match name:
        case "Uniform":
            return Prior.uniform(low, high)
        case "LogUniform":
            return Prior("loguniform", {"a": low, "b": high}, low, high)
        case "PowerLaw" if k["alpha"] == -1:
            return _family("LogUniform", k)
        case "PowerLaw" if k["alpha"] > -1:
            return Prior("powerlaw", {"a": k["alpha"] + 1, "scale": high}, low, high)
        case "PowerLaw":
            return Prior("pareto", {"b": -k["alpha"] - 1, "scale": low}, low, high)
        case "Cosine" | "Sine":
            # scipy's anglit has the density cos 2x on ±π/4.
            centre = math.pi / 2 if name == "Sine" else 0.0
            return Prior("anglit", {"loc": centre, "scale": 2.0}, low, high)
        case "Gaussian" | "Normal" | "TruncatedGaussian" | "TruncatedNormal":
            return Prior("norm", {"loc": k["mu"], "scale": k["sigma"]}, low, high)
        case "HalfGaussian" | "HalfNormal":
            return Prior("halfnorm", {"scale": k["sigma"]})
        case "LogNormal" | "LogGaussian":
            return Prior("lognorm", {"s": k["sigma"], "scale": math.exp(k["mu"])})
        case "Exponential":
            return Prior("expon", {"scale": k["mu"]})
        case "StudentT":
            return Prior("t", {"df": k["df"], "loc": k["mu"], "scale": k["scale"]})
        case "Beta":
            return Prior("beta", {"a": k["alpha"], "b": k["beta"], "loc": low, "scale": high - low})
        case "Logistic":
            return Prior("logistic", {"loc": k["mu"], "scale": k["scale"]})
        case "Cauchy" | "Lorentzian":
            return Prior("cauchy", {"loc": k["alpha"], "scale": k["beta"]})
        case "Gamma":
            return Prior("gamma", {"a": k["k"], "scale": k["theta"]})
        case "ChiSquared":
            return Prior("chi2", {"df": k["nu"]})
    return None
