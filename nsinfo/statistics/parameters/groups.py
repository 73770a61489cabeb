"""The information in a named set of parameters."""

from collections.abc import Sequence
from dataclasses import replace

from nsinfo.statistics.parameters.derived import redundant
from nsinfo.statistics.parameters.joint_results import Group
from nsinfo.statistics.parameters.pairs import PairMaker
from nsinfo.statistics.parameters.remarks import Remarks
from nsinfo.statistics.parameters.together import Together


def measure_group(maker: PairMaker, title: str, members: Sequence[str], remarks: Remarks) -> Group:
    """Return a group's figures by the most direct way that its size allows."""
    study, group = maker.study, Group(title, tuple(members))
    varying = [name for name in members if study.marginals[name].verdict != "fixed"]
    if any(study.marginals[name].D_KL is None for name in varying):
        return group
    names = sorted(varying, key=lambda name: (name in study.derived, study.run.names.index(name)))
    if study.derived & set(names):
        extra = redundant(study.priors, names) & study.derived
        names = [name for name in names if name not in extra]
    if len(names) < 2:
        alone = study.marginals[(names or members)[0]]
        return replace(group, D_KL=alone.D_KL, d=alone.d)
    if len(names) == 2:
        pair = maker.pair(names[0], names[1], remarks)
        return replace(group, D_KL=pair.D_KL, d=pair.d, gaussian=pair.gaussian)
    sampled = {n for n, m in study.marginals.items() if m.verdict != "fixed"} - study.derived
    if sampled <= set(names) and study.total_matches(names):
        return replace(group, D_KL=study.totals.D_KL, d=study.totals.d)
    if not maker.joint_prior_known(names):
        remarks.add("joint-prior-unknown", title)
        return group
    together = Together(maker, names, remarks)
    if not together.resolved:
        remarks.add("low-ess", title)
        return group
    remarks.add("gaussian-copula", title)
    first, *others = together.shares().values()
    D_KL = sum(others, first)
    return replace(
        group, D_KL=D_KL - min(D_KL.value, 0.0), d=together.dimensionality(), gaussian=True
    )
