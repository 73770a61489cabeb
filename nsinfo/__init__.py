"""Information gain, dimensionality, tension and model comparison from nested sampling runs.

Names are imported on first use, so that ``import nsinfo`` costs next to nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from nsinfo.base.version import __version__ as __version__

if TYPE_CHECKING:
    from nsinfo.adapters.arrays import from_arrays as from_arrays
    from nsinfo.adapters.load import load as load
    from nsinfo.statistics.analyze import analyze as analyze

_HOMES = {
    "adapters.arrays": ["from_arrays"],
    "adapters.load": ["load"],
    "base.errors": ["InputError", "NsinfoWarning"],
    "base.estimate": ["Estimate"],
    "base.findings": ["Finding"],
    "grids.grid": ["grid"],
    "grids.result": ["Grid"],
    "live": ["live_view"],
    "reports.report": ["report"],
    "run.prior": ["Prior"],
    "run.record": ["Run"],
    "statistics.analyze": ["analyze"],
    "statistics.compare": ["compare"],
    "statistics.comparison": ["Comparison"],
    "statistics.diagnose": ["Diagnosis", "diagnose"],
    "statistics.parameters": ["ParameterInformation", "parameter_information"],
    "statistics.reweight": ["reweight"],
    "statistics.summary": ["Summary"],
    "statistics.temperature": ["TemperatureCurve", "temperature_curve"],
    "statistics.tension": ["Tension", "tension"],
}
_MODULE_OF = {name: module for module, names in _HOMES.items() for name in names}
_SUBPACKAGES = ("divergence", "plot")

__all__ = sorted([*_MODULE_OF, *_SUBPACKAGES])


def __getattr__(name: str) -> Any:
    if name in _SUBPACKAGES:
        return import_module(f"{__name__}.{name}")
    if name in _MODULE_OF:
        return getattr(import_module(f"{__name__}.{_MODULE_OF[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
