"""Whether the priors that a chain declares, one for each parameter, are all that it sampled."""

from nsinfo.adapters.text import TextColumns, read_table
from nsinfo.base.errors import InputError
from nsinfo.run.record import Run


def is_at_most_a_cut(run: Run) -> bool:
    """Say whether any further prior term of a chain is known to be 1 wherever it has samples.

    Such a cut can count as zero likelihood. Any other term changes logZ by an unknown
    normalisation, even when it is too weak to show in the samples. Only Cobaya's files tell the
    two apart, by a column for each term, which a `Run` does not keep.
    """
    if not run.parameters.joint_prior:
        return True
    if run.sampler != "Cobaya":
        return False
    try:
        tables = [read_table(path) for path in run.files if path.suffix == ".txt"]
    except (OSError, InputError):
        return False
    names = tables[0].column_names() if tables else []
    further = [i for i, n in enumerate(names) if "logprior__" in n and not n.endswith("__0")]
    return bool(further) and not TextColumns(tables, further).whole().any()
