"""JSON files, read as plain data."""

import gzip
import json
import zlib
from pathlib import Path
from typing import Any

from nsinfo.adapters.files.text import MAX_BYTES, check_size
from nsinfo.base.errors import InputError

# As Python objects, JSON takes several times its size.
_MAX_JSON_BYTES = MAX_BYTES // 4


def read_json(path: Path) -> Any:
    """Return the contents of a JSON file, which may be gzipped."""
    check_size(path, _MAX_JSON_BYTES)
    try:
        return json.loads(_unzipped(path) if path.suffix == ".gz" else path.read_bytes())
    except (ValueError, RecursionError, EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InputError(
            f"{path.name} is empty, truncated or not readable JSON ({error}); copy it again"
        ) from error


def _unzipped(path: Path) -> bytearray:
    data = bytearray()
    with gzip.open(path) as file:
        while block := file.read(2**24):
            data += block
            if len(data) >= _MAX_JSON_BYTES:
                raise ValueError(f"it unpacks past the limit of {_MAX_JSON_BYTES >> 30} GiB")
    return data
