"""Plain classes whose methods run as machine code. Nothing outside this folder knows Numba.

Mark a method or function `@compiled`, and run it through a `Call`. A kernel that holds a `Call`
invokes it by address, so each part is compiled once, whatever it is paired with. Our own compiled
code allocates nothing: it is given scratch arrays.
"""

from ts_gym.engine.arithmetic import larger, polynomial, smaller
from ts_gym.engine.calls import Call, Callback, compiling_log, nothing
from ts_gym.engine.cells import each, flat, load, store
from ts_gym.engine.faults import names_set_by_us, refuse_shadows, refuse_taken
from ts_gym.engine.functions import compiled, names_in_compiled_code, outlined, viewer
from ts_gym.engine.kernel import Kernel, Link, aligned
from ts_gym.engine.state import (
    Snapshot,
    all_or_nothing,
    parts_of,
    scratch_of,
    state_of,
    within_reach,
)
from ts_gym.engine.vectors import TIED, column_scan

__all__ = [
    "TIED",
    "Call",
    "Callback",
    "Kernel",
    "Link",
    "Snapshot",
    "aligned",
    "all_or_nothing",
    "column_scan",
    "compiled",
    "compiling_log",
    "each",
    "flat",
    "larger",
    "load",
    "names_in_compiled_code",
    "names_set_by_us",
    "nothing",
    "outlined",
    "parts_of",
    "polynomial",
    "refuse_shadows",
    "refuse_taken",
    "scratch_of",
    "smaller",
    "state_of",
    "store",
    "viewer",
    "within_reach",
]
