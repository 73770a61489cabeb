"""What the data taught about each parameter, and about parameters together."""

from nsinfo.statistics.parameters.curve import Curve
from nsinfo.statistics.parameters.information import parameter_information
from nsinfo.statistics.parameters.joint_results import (
    Combination,
    Combinations,
    Group,
    Groups,
    Pair,
    Pairs,
)
from nsinfo.statistics.parameters.marginal import Marginal
from nsinfo.statistics.parameters.result import ParameterInformation

__all__ = [
    "Combination",
    "Combinations",
    "Curve",
    "Group",
    "Groups",
    "Marginal",
    "Pair",
    "Pairs",
    "ParameterInformation",
    "parameter_information",
]
