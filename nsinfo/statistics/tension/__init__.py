"""Whether datasets agree."""

from nsinfo.statistics.tension.result import Tension
from nsinfo.statistics.tension.shift import Shift
from nsinfo.statistics.tension.statistics import tension, tension_of

__all__ = ["Shift", "Tension", "tension", "tension_of"]
