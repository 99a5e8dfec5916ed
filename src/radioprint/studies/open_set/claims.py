"""The paper's claims, each set against what a run measured."""

from collections.abc import Iterator

from radioprint.evaluation import Table, percent
from radioprint.studies.baselines import BASELINES
from radioprint.studies.job import Row
from radioprint.studies.open_set.findings import Findings
from radioprint.studies.open_set.methods import PRODUCT, trained_methods
from radioprint.studies.rows import with_spread

_ENTROPY = "Decision entropy"
_ABLATIONS = ("MC-dropout consistency", "Multi-head consistency")
_CHANCE_AUROC = 0.5

_Figure = tuple[Row, str]
"""A row, and the name of one of its shares."""


def claims(findings: Findings, images: Row) -> list[Row]:
    """Only those that the methods of this run can test. `held` is yes, no or undecided."""
    found = [*_vote_claims(findings, images), *_ranking_claims(findings)]
    return [{"data_set": findings.summary["data_set"]} | claim for claim in found]


def claims_table(findings: Findings, images: Row) -> Table:
    """`claims`, for the report."""
    return Table(
        ["Claim", "Measured, %", "Held"],
        [[row["claim"], row["measured"], row["held"]] for row in claims(findings, images)],
        "The paper's claims. One holds if it leads by more than both standard deviations together, "
        "and an AUROC is as clearly above chance; one seed decides nothing, so give --seeds 3",
    )


def product_remark(findings: Findings) -> list[str]:
    """radioprint's error beside that of the best strong baseline, if the run has both."""
    errors = {row["method"]: 1 - row["oscr"] for row in findings.rows}
    best = min(errors.keys() & BASELINES, key=lambda name: (errors[name], name), default=None)
    if PRODUCT not in errors or best is None:
        return []
    return [
        f"The error (1 - OSCR) of {PRODUCT} is {percent(errors[PRODUCT])}%; that of the best "
        f"strong baseline, {best}, is {percent(errors[best])}%."
    ]


def _vote_claims(findings: Findings, images: Row) -> Iterator[Row]:
    summary = dict(findings.summary)
    if "ouss_rate_std" in summary:  # The claim is about any one network, not about their mean.
        summary["ouss_rate_std"] = max(summary["ouss_rate_std"], summary["ouss_rate_among_experts"])
    yield _above(
        "Unknown signals get overconfident answers more often than unknown images",
        (summary, "ouss_rate"),
        (images, "ouss_rate"),
    )
    yield _above(
        "Experts are unanimous more often on knowns than on unknowns",
        (summary, "unanimous_knowns"),
        (summary, "unanimous_unknowns"),
    )
    growing = [row for row in findings.by_experts if row["method"] == _ENTROPY][1:]
    if len(growing) > 1:
        few, many = growing[0], growing[-1]
        claim = f"{many['experts']} experts have a higher AUROC than {few['experts']}"
        yield _above(claim, (many, "auroc"), (few, "auroc"))


def _ranking_claims(findings: Findings) -> Iterator[Row]:
    rows = {row["method"]: row for row in findings.rows}
    if _ENTROPY not in rows:
        return
    entropy = rows[_ENTROPY], "auroc"
    for name in filter(rows.__contains__, ["Max-agreement", *_ABLATIONS, "Deep ensemble"]):
        yield _above(f"Decision entropy's AUROC beats {name}'s", entropy, (rows[name], "auroc"))
    rivals = [rows[name] for name in trained_methods() if name in rows and name not in _ABLATIONS]
    if rivals:
        best = max(rivals, key=lambda row: row["auroc"])
        claim = f"It beats that of every rival in the paper (best: {best['method']})"
        yield _above(claim, entropy, (best, "auroc"))


def _above(claim: str, first: _Figure, second: _Figure) -> Row:
    measured = f"{with_spread(*first)} against {with_spread(*second)}"
    return {"claim": claim, "measured": measured, "held": _held(first, second)}


def _held(first: _Figure, second: _Figure) -> str:
    (mean, spread), (other, other_spread) = (
        (row[name], row.get(f"{name}_std")) for row, name in (first, second)
    )
    if spread is None or other_spread is None:
        return "undecided"
    leads = [(mean - other, spread + other_spread)]
    if first[1] == "auroc":
        leads.append((mean - _CHANCE_AUROC, spread))
    if all(lead > doubt for lead, doubt in leads):
        return "yes"
    return "no" if any(lead <= -doubt for lead, doubt in leads) else "undecided"
