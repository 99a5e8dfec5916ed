"""The paper's claims, each set against what a run measured."""

from collections.abc import Iterator

from radioprint.evaluation.page import Table, percent
from radioprint.studies.open_set.findings import Findings
from radioprint.studies.open_set.methods import PRODUCT

_OURS = ("Decision entropy", "Max-agreement")
_ABLATIONS = ("MC-dropout consistency", "Multi-head consistency")

Claim = tuple[str, str, bool]


def claims_table(findings: Findings, image_ouss_rate: float) -> Table:
    """Only the claims that the methods of this run can test."""
    claims = [*_vote_claims(findings, image_ouss_rate), *_ranking_claims(findings)]
    rows = [[claim, measured, "yes" if held else "no"] for claim, measured, held in claims]
    return Table(
        ["Claim", "Measured, %", "Held"],
        rows,
        "The paper's claims in this run, by the plain means: a small lead may be chance",
    )


def product_remark(findings: Findings) -> list[str]:
    """radioprint's error beside that of the best other method, if the run has both."""
    errors = {row["method"]: 1 - row["oscr"] for row in findings.rows}
    own = errors.pop(PRODUCT, None)
    if own is None or not errors:
        return []
    best = min(errors, key=errors.__getitem__)
    return [
        f"The error (1 - OSCR) of {PRODUCT} is {percent(own)}%; that of the best other method, "
        f"{best}, is {percent(errors[best])}%."
    ]


def _vote_claims(findings: Findings, image_ouss_rate: float) -> Iterator[Claim]:
    summary = findings.summary
    yield _above(
        "Unknown signals get overconfident answers more often than unknown images",
        summary["ouss_rate"],
        image_ouss_rate,
    )
    yield _above(
        "Experts are unanimous more often on knowns than on unknowns",
        summary["unanimous_knowns"],
        summary["unanimous_unknowns"],
    )
    broken = summary["entropy_bound_broken"]
    yield "Entropy is never below its bound", f"{percent(broken)} of bursts below", broken == 0
    growing = [row for row in findings.by_experts if row["method"] == _OURS[0]][1:]
    if len(growing) > 1:
        few, many = growing[0], growing[-1]
        claim = f"{many['experts']} experts have a higher AUROC than {few['experts']}"
        yield _above(claim, many["auroc"], few["auroc"])


def _ranking_claims(findings: Findings) -> Iterator[Claim]:
    auroc = {row["method"]: row["auroc"] for row in findings.rows}
    if (entropy := auroc.get(_OURS[0])) is None:
        return
    baselines = [name for name in auroc if name not in (*_OURS, *_ABLATIONS, PRODUCT)]
    rivals = [_OURS[1], *_ABLATIONS, "Deep ensemble"]
    for name in filter(auroc.__contains__, rivals):
        yield _above(f"Decision entropy's AUROC beats {name}'s", entropy, auroc[name])
    if baselines:
        best = max(baselines, key=auroc.__getitem__)
        yield _above(f"It beats every baseline's (best: {best})", entropy, auroc[best])


def _above(claim: str, first: float, second: float) -> Claim:
    return claim, f"{percent(first)} against {percent(second)}", first > second
