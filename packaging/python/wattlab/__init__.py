"""Is this kernel right, how fast is it, and what does it cost in joules?"""

from ._calls import compare, open, run, sweep
from ._command import Error
from ._phase import phase
from ._results import Comparison, Run, Session, Sweep

__all__ = [
    "Comparison",
    "Error",
    "Run",
    "Session",
    "Sweep",
    "compare",
    "open",
    "phase",
    "run",
    "sweep",
]
