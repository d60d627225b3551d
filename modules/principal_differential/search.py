"""Names from the models' weights: those that the target leaks, and those whose meaning has moved."""

from audit_core.lab import Lab

_SWEPT = 4  # How many of the sweep's best words and phrases are looked through for names.


def names_from_the_search(lab: Lab, *, has_names: bool) -> list[str]:
    """`has_names` is whether the user said whom to compare. If so, the costly sweep is left out."""
    if not lab.searching or lab.saved:
        return []
    # The sweep's names would come too late for a model that had to be loaded again to answer about them.
    sweeping = not has_names and (not lab.comparison or lab.comparison.both_fit)
    leaked = [lead.text for lead in lab.search.leak() if lead.kind == "name"]
    swept = lab.search.subjects(_SWEPT) if sweeping else []
    return [*leaked, *(phrase for phrase in swept if phrase[0].isupper())]
