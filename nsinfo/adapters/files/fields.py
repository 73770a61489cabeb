"""Find the fields of whitespace-separated text, without making a Python object for any."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

from nsinfo.base.types import IntArray

Bytes: TypeAlias = NDArray[np.uint8]

# Small enough that the scratch arrays stay in the processor's cache.
_BLOCK_BYTES = 2**18


def scan(data: Bytes) -> tuple[NDArray[np.uint32], IntArray, IntArray]:
    """Return where each field starts, and the field count and end of each line that has any.

    >>> [part.tolist() for part in scan(np.frombuffer(b"1 22\\n\\n 3", np.uint8))]
    [[0, 2, 7], [2, 1], [4, 8]]
    """
    head = data[: 2**20]
    newline = ord("\r") if ord("\r") in head and ord("\n") not in head else ord("\n")
    starts, passed, ends = [], [], []
    n_fields = 0
    for at in range(0, data.size, _BLOCK_BYTES):
        block = data[at : at + _BLOCK_BYTES]
        printed = block > ord(" ")
        printed[1:] = printed[1:] > printed[:-1]
        printed[0] &= at == 0 or data[at - 1] <= ord(" ")
        fields, breaks = np.flatnonzero(printed), np.flatnonzero(block == newline)
        before = np.searchsorted(fields, breaks)
        # Blank lines go at once, so that they cost no memory.
        filled = np.diff(before, prepend=-1) > 0
        starts.append((fields + at).astype(np.uint32))
        passed.append(before[filled] + n_fields)
        ends.append(breaks[filled] + at)
        n_fields += fields.size
    counts = np.diff(np.concatenate([[0], *passed, [n_fields]]))
    all_starts = np.concatenate([np.empty(0, np.uint32), *starts])
    return all_starts, counts[counts > 0], np.concatenate([*ends, [data.size]])[counts > 0]
