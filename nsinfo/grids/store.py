"""Reduced runs on disk, so that a grid resumes and holds only a few in memory."""

import hashlib
import io
import json
import os
import zipfile
from collections.abc import Iterable
from dataclasses import asdict
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from nsinfo.adapters.formats import files_of
from nsinfo.base.estimate import Estimate
from nsinfo.base.findings import Finding
from nsinfo.base.version import __version__
from nsinfo.run.prior import Prior
from nsinfo.statistics.profile import Profile
from nsinfo.statistics.summary import Summary

FORMAT = 1
_ENDING = ".reduced.npz"
_IN_MEMORY = 64


def key_of(path: str, settings: Any) -> str:
    """Return a name that changes with the run's files, the settings or the version of nsinfo."""
    # The change time gives away an edit that put the modification time back.
    stamps = [
        (str(file), (stat := file.stat()).st_size, stat.st_mtime_ns, stat.st_ctime_ns)
        for file in files_of(path)
    ]
    identity = json.dumps([FORMAT, __version__, path, stamps, settings])
    return hashlib.sha256(identity.encode()).hexdigest()[:32]


def encode(profile: Profile) -> bytes:
    """Return a profile, without its run, as an archive of arrays and JSON."""
    arrays: dict[str, Any] = {}

    def described(record: Any) -> dict[str, Any]:
        fields = dict(vars(record))
        for name, value in vars(record).items():
            if isinstance(value, Estimate):
                arrays[name] = np.append(value.value, fields.pop(name).draws)
        return fields

    own, summary = described(profile), described(profile.summary)
    if own.pop("prior_draws") is not None:
        arrays["prior_draws"] = profile.prior_draws
    own["summary"] = summary | {"run": None, "findings": list(map(asdict, summary["findings"]))}
    own["priors"] = {name: asdict(prior) for name, prior in profile.priors.items()}
    header = json.dumps({"format": FORMAT, **own}, default=lambda number: number.item())
    archive = io.BytesIO()
    np.savez(archive, header=np.frombuffer(header.encode(), np.uint8), **arrays)
    return archive.getvalue()


def decode(content: bytes) -> Profile:
    """Return the profile that `encode` wrote."""
    with np.load(io.BytesIO(content), allow_pickle=False) as archive:
        arrays = dict(archive)
    own = json.loads(arrays.pop("header").tobytes())
    if own.pop("format") != FORMAT:
        raise ValueError("a reduced run of another format")
    own["prior_draws"] = arrays.pop("prior_draws", None)
    estimates = {name: Estimate(values[0], values[1:]) for name, values in arrays.items()}
    own["best_fit"] = estimates.pop("best_fit")
    findings = tuple(Finding(**finding) for finding in own["summary"]["findings"])
    own["summary"] = Summary(**own["summary"] | estimates | {"findings": findings})
    own["priors"] = {name: Prior(**prior) for name, prior in own["priors"].items()}
    return Profile(**own | {"names": tuple(own["names"]), "sampled": tuple(own["sampled"])})


class Store:
    """A folder of reduced runs by key."""

    def __init__(self, folder: Path) -> None:
        folder.mkdir(parents=True, exist_ok=True)
        self._folder = folder
        self.get = lru_cache(_IN_MEMORY)(self._read)

    def _read(self, key: str) -> Profile:
        return decode((self._folder / f"{key}{_ENDING}").read_bytes())

    def has(self, key: str) -> bool:
        """Say whether the run is there and whole, which the archive's checksums show."""
        try:
            self.get(key)
        except (OSError, ValueError, KeyError, TypeError, EOFError, zipfile.BadZipFile):
            return False
        return True

    def put(self, key: str, content: bytes) -> None:
        """Store a reduced run, whole or not at all."""
        draft = self._folder / f"{key}-{os.getpid()}{_ENDING}"
        draft.write_bytes(content)
        draft.replace(self._folder / f"{key}{_ENDING}")

    def keep_only(self, keys: Iterable[str]) -> None:
        """Remove what belongs to files that have changed or left the grid."""
        wanted = {f"{key}{_ENDING}" for key in keys}
        for path in self._folder.glob(f"*{_ENDING}"):
            if path.name not in wanted:
                path.unlink(missing_ok=True)
