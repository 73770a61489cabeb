"""Cobaya's ``updated.yaml``, read as plain data."""

import math
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from nsinfo.adapters.files.text import read_text
from nsinfo.base.errors import InputError
from nsinfo.run.parameters import Parameters
from nsinfo.run.prior import Prior


def read_info(path: Path) -> Mapping[str, Any]:
    """Return the settings of a run."""
    if not block(info := read_yaml(path), "params"):
        raise InputError(f"{path.name} has no params block; restore the file that Cobaya wrote")
    return block(info)


def read_yaml(path: Path) -> Any:
    """Return a file's data, with None for anything under a tag such as ``!!python/name``."""
    import yaml

    class Loader(yaml.SafeLoader):
        pass

    Loader.add_multi_constructor("", lambda *_: None)
    try:
        return yaml.load(read_text(path), Loader)
    except (yaml.YAMLError, RecursionError, ValueError) as error:
        reason = " ".join(str(error).split())[:200]
        raise InputError(f"{path.name} is not valid YAML ({reason}); restore it") from error


def block(info: Any, *keys: Any) -> Mapping[str, Any]:
    """Return a nested block, which is empty if it is absent or not a block."""
    for key in keys:
        info = info.get(key) if isinstance(info, Mapping) else None
    return info if isinstance(info, Mapping) else {}


def described(parameters: Parameters, info: Mapping[str, Any]) -> Parameters:
    """Add the labels, the priors and which parameters are derived."""
    if not info:
        return parameters
    entries = {name: block(info, "params", name) for name in parameters.names}
    priors = {name: _prior(entry) for name, entry in entries.items()}
    labels = {name: entry.get("latex") for name, entry in entries.items()}
    return replace(
        parameters.labelled({name: text for name, text in labels.items() if isinstance(text, str)}),
        derived=frozenset(name for name, entry in entries.items() if "prior" not in entry),
        priors={name: prior for name, prior in priors.items() if prior},
        joint_prior=bool(block(info, "prior")),
        incomplete=not set(_sampled(info)) <= set(parameters.names),
    )


def polychord_columns(info: Mapping[str, Any]) -> list[str]:
    """Return the columns of PolyChord's files, which Cobaya names only when the run has ended."""
    entries = {name: block(info, "params", name) for name in block(info, "params")}
    derived = [
        name
        for name, entry in entries.items()
        if "prior" not in entry and entry.get("derived", "value" not in entry)
    ]
    priors = [f"logprior__{name}" for name in ["0", *block(info, "prior")]]
    likelihoods = [f"loglike__{name}" for name in block(info, "likelihood")]
    return [*_sampled(info), *derived, *priors, *likelihoods]


def log_box_volume(info: Mapping[str, Any]) -> float | None:
    """Return the log volume of the box in which PolyChord sampled, if every prior is known."""
    confidence = block(info, "sampler", "polychord").get("confidence_for_unbounded", 0.9999995)
    log_volume = 0.0
    for name in _sampled(info):
        if (prior := _prior(block(info, "params", name))) is None:
            return None
        bounds = np.array(prior.support())
        if not np.isfinite(bounds).all():
            cut = prior.ppf((1 + np.array([-1, 1]) * float(confidence)) / 2)
            bounds = np.where(np.isfinite(bounds), bounds, cut)
        log_volume += math.log(bounds[1] - bounds[0])
    return log_volume


def _sampled(info: Mapping[str, Any]) -> list[str]:
    return [name for name in block(info, "params") if "prior" in block(info, "params", name)]


def _prior(entry: Mapping[str, Any]) -> Prior | None:
    spec, periodic = entry.get("prior"), entry.get("periodic") is True
    if isinstance(spec, list) and len(spec) == 2:
        spec = {"min": spec[0], "max": spec[1]}
    if not isinstance(spec, Mapping) or not isinstance(family := spec.get("dist", "uniform"), str):
        return None
    try:
        # YAML 1.1 takes 1e-3 for a string.
        given = {str(key): float(value) for key, value in spec.items() if key != "dist"}
        if "min" in given or "max" in given:
            low, high = given.pop("min", 0.0), given.pop("max", 1.0)
            if family == "truncnorm":
                return Prior("norm", given, low, high, periodic)
            if family == "uniform":
                return Prior.uniform(low, high, periodic=periodic)
            given |= {"loc": low, "scale": high - low}
        if family == "uniform":
            low = given.get("loc", 0.0)
            return Prior.uniform(low, low + given.get("scale", 1.0), periodic=periodic)
    except (TypeError, ValueError):
        return None
    return Prior(family, given, periodic=periodic)
