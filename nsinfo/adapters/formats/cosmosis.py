"""CosmoSIS: one text file, or one for each chain, with the settings in its comments."""

import re
from dataclasses import replace
from pathlib import Path

import numpy as np

from nsinfo.adapters.chain_files import chain_numbers, findings_of, read_chains
from nsinfo.adapters.chain_terms import chain_run
from nsinfo.adapters.cosmosis_header import described, number, settings_of
from nsinfo.adapters.cosmosis_nested import nested_cosmosis_run
from nsinfo.adapters.formats.probes import exists, is_folder_root, numbered
from nsinfo.adapters.paramnames import columns, without
from nsinfo.adapters.text import TextColumns, TextTable, first_lines
from nsinfo.adapters.weighted_table import without_volumes
from nsinfo.base.errors import InputError
from nsinfo.base.types import Array
from nsinfo.run.parameters import Parameters
from nsinfo.run.record import Run
from nsinfo.run.weighted import importance_run, posterior_run

LOOKS_FOR = "CosmoSIS: a text file whose first line names columns such as section--name and post"
# nautilus's checkpoint often lies beside the chain.
ENDINGS = (
    r"_\d+\.txt",
    r"(?<=\.txt)",
    r"\.(sampler_status|nautilus\.hdf5|hdf5)",
    r"(?<=\.dat)|(?<=\.chain)",
)

_TERMS = re.compile(r"(old_)?(prior|like|post|(log_)?weight)", re.IGNORECASE)
_BOOKKEEPING = re.compile(r"component|earlier_\d+|data_vector--.*|likelihoods--.*_like", re.I)
_NOT_SAMPLES = {"abc", "fisher", "grid", "gridmax", "latin_hypercube", "list", "maxlike", "minuit"}
_NOT_SAMPLES |= {"pmaxlike", "snake", "star", "test"}
# A setting that only this sampler writes, for files that have lost their sampler= line.
_SIGNATURES = {
    "num_repeats": "polychord",
    "ins": "multinest",
    "n_live": "nautilus",
    "dlogz": "dynesty",
}


def files(root: str) -> list[Path]:
    """Return the file at `root`, or the numbered files of its MCMC chains."""
    if is_folder_root(root):
        return []
    for path in (root, root + ".txt"):
        if exists(path) and _header(Path(path)):
            return [Path(path)]
    chains = numbered(root.removesuffix(".txt") + "_")
    headers = [_header(path) for path in chains]
    # Weighted runs that happen to be numbered are separate runs.
    are_chains = all(
        names and names == headers[0] and "weight" not in " ".join(names) for names in headers
    )
    return chains if are_chains else []


def read(root: str) -> Run:
    """Read the run at `root`."""
    tables = read_chains(files(root))
    settings, names = settings_of(tables[0].comments), _header(tables[0].path)
    if len(names) != tables[0].n_columns:
        raise InputError(
            f"{tables[0].path.name} names {len(names)} columns but has {tables[0].n_columns}; "
            "restore the file that CosmoSIS wrote"
        )
    everything = Parameters.of(TextColumns(tables, range(len(names))), _distinct(names))
    wanted = list(filter(_TERMS.fullmatch, everything.names))
    terms = {name.lower(): values for name, values in columns(everything, wanted).items()}
    own = [*wanted, *filter(_BOOKKEEPING.fullmatch, everything.names)]
    n_varied = number(settings, "n_varied")
    parameters = described(
        without(everything, own), tables[0].comments, None if n_varied is None else int(n_varied)
    )

    sampler = settings.get("sampler", "").lower() or _guess_sampler(settings, terms)
    if sampler in _NOT_SAMPLES:
        raise InputError(
            f"CosmoSIS's {sampler} sampler does not draw from the posterior; run polychord, "
            "multinest, nautilus or an MCMC sampler"
        )
    run = _build(sampler, parameters, terms, settings, tables)
    return replace(run, sampler=f"CosmoSIS + {sampler}").noting(*findings_of(tables))


def _header(path: Path) -> list[str]:
    """Return the column names, if they are those of CosmoSIS."""
    for line in first_lines(path, 2**16)[:3]:
        names = line.lstrip("#").split()
        terms = {"post", "like", "prior"} & {name.lower() for name in names}
        if terms - {"prior"} and (len(terms) > 1 or "--" in line) and "," not in line:
            return names
    return []


def _distinct(names: list[str]) -> list[str]:
    """Importance sampling repeats the old chain's columns before the new ones."""
    return [f"earlier_{i}" if name in names[i + 1 :] else name for i, name in enumerate(names)]


def _guess_sampler(settings: dict[str, str], terms: dict[str, Array]) -> str:
    if known := [sampler for key, sampler in _SIGNATURES.items() if key in settings]:
        return known[0]
    if "old_post" in terms:
        return "importance"
    if "weight" in terms and "like" in terms:
        # MultiNest leaves its final live points unsorted.
        last = terms["like"][terms["weight"] > 0][-20:]
        return "polychord" if (np.diff(last) >= 0).all() else "multinest"
    if "log_weight" in terms:
        logL = (terms["post"] - terms.get("prior", 0))[np.isfinite(terms["post"])]
        return "dynesty" if (np.diff(logL) > -1e-6).all() else "nautilus"
    return "mcmc"


def _build(
    sampler: str,
    parameters: Parameters,
    terms: dict[str, Array],
    settings: dict[str, str],
    tables: list[TextTable],
) -> Run:
    n_rows, logZ = parameters.rows.size, number(settings, "log_z")
    weights = _weights(terms, n_rows)
    # Importance sampling adds a log_weight to whatever it was given.
    own = ("old_weight", "old_log_weight") if sampler == "importance" else ("weight", "log_weight")
    is_chain = not any(name in terms for name in own)
    chain = _walkers(tables, int(number(settings, "walkers") or 1)) if is_chain else None
    if "prior" in terms and "post" in terms and (sampler == "importance" or "like" not in terms):
        outside = terms["prior"] == -np.inf
        logL = np.subtract(
            terms["post"], terms["prior"], out=np.full(n_rows, -np.inf), where=~outside
        )
    elif "like" in terms and ("post" in terms or "weight" in terms):
        logL = terms["like"]
    else:
        # Early versions write one column, the posterior, under either name.
        return chain_run(parameters, weights, -terms.get("post", terms.get("like", weights)), chain)
    # A pipeline that fails leaves NaN, and a weight of zero.
    logL = np.where(np.isnan(logL) & (weights == 0), -np.inf, logL)

    if sampler == "apriori":
        return importance_run(parameters, logL, np.full(n_rows, -np.log(n_rows)))
    if sampler in ("polychord", "multinest", "dynesty"):
        boosted = any("Boosted posterior" in line for line in tables[0].comments)
        return nested_cosmosis_run(sampler, parameters, logL, weights, settings, boosted)
    if sampler != "nautilus":
        return posterior_run(parameters, logL, weights, chain=chain)
    if logZ is None:
        return without_volumes(parameters, logL, weights, "the footer #log_z=")
    _refuse_truncated(n_rows, settings)
    with np.errstate(invalid="ignore"):
        run = importance_run(parameters, logL, terms["log_weight"] + logZ - logL)
    return replace(run, reported_logZ=(logZ, number(settings, "log_z_error")))


def _weights(terms: dict[str, Array], n_rows: int) -> Array:
    logs = np.zeros(n_rows) + terms.get("log_weight", 0) + terms.get("old_log_weight", 0)
    logs[np.isnan(logs) & ~np.isfinite(terms.get("post", logs))] = -np.inf
    with np.errstate(invalid="ignore"):
        return np.asarray(
            np.exp(logs - logs.max()) * terms.get("weight", terms.get("old_weight", 1))
        )


def _walkers(tables: list[TextTable], n_walkers: int) -> Array:
    """An ensemble sampler writes one row for each walker at every step."""
    places = np.concatenate([np.arange(len(table)) % max(n_walkers, 1) for table in tables])
    return np.asarray(chain_numbers(tables) * n_walkers + places)


def _refuse_truncated(n_rows: int, settings: dict[str, str]) -> None:
    if n_rows < (written := number(settings, "nsample") or 0) - 1:
        raise InputError(
            f"the file has {n_rows} rows where its footer counts {written:.0f}; the weights and "
            "the evidence need them all, so restore the file that CosmoSIS wrote"
        )
