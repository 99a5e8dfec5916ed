"""One page that answers "can I trust this on my radios?"."""

import os
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from radioprint.errors import InputError
from radioprint.evaluation import trust_figures as figures
from radioprint.evaluation.answer import LIMITS, advice, answer, reliance
from radioprint.evaluation.confounds import confounds
from radioprint.evaluation.findings import Findings
from radioprint.evaluation.metrics import sweep
from radioprint.evaluation.outcome import is_genuine
from radioprint.evaluation.page import Block, Points, Section, Table, Term, share, write_page
from radioprint.table import object_column, rows_by_text

_TITLE = "Can radioprint tell these radios apart?"
"""It also marks a file as a report, which a later one may replace."""
_MOST_ROWS = 10
_SHARES = {
    "named": Term("Named", "Genuine bursts that got their own device's name"),
    "misnamed": Term("Misnamed", "Genuine bursts that got another device's name"),
    "undecided": Term("Undecided", "Genuine bursts that fit, but fit another radio as well"),
    "unknown": Term("Unknown", "Genuine bursts that were turned away"),
    "let_in": Term("Strangers let in", "Bursts of radios that are not enrolled, yet got a name"),
    "spoofs_let_in": Term("Spoofs let in", "Bursts that claimed another's identity, and got it"),
    "spoofs_flagged": Term("Spoofs flagged", "Such bursts that were marked as spoofed"),
    "false_alarms": Term("False alarms", "Genuine bursts that were marked as spoofed"),
}
_CAUGHT = Term("Spoofs caught", "How many verdicts found that the hardware contradicts the claim")
_STATUSES = {
    "named": Term("Named", "Taken for an enrolled device, rightly or not"),
    "undecided": Term("Undecided", "They fit a device, but fit another radio as well"),
    "unknown": Term("Unknown", "They fit no enrolled device"),
}
_TERMS = (
    Term("Burst", "One packet or transmission. It is genuine if an enrolled device sent it."),
    Term("Gallery", "The enrolled devices, and what was measured of their hardware."),
    Term(
        "Label", "What the input calls a burst's sender: its folder, else the identity it states."
    ),
    Term("Capture", "One recording of one device."),
    Term("Feature", "One measured flaw of a radio. Its name ends in its unit."),
    Term(
        "Carrier offset", "How far a radio's frequency lies from its channel: the feature cfo_hz."
    ),
)


def checked_destination(path: object) -> Path:
    """A slip of the arguments must not put a report over any other file."""
    if not isinstance(path, str | os.PathLike) or "\0" in str(path):
        raise InputError(f"give the path of a report, not {path!r:.60}")
    page = Path(path)
    if page.exists() and not _is_replaceable(page):
        raise InputError(f"{page} exists and is not a report; give --report another name")
    place = next(each for each in (page, *page.absolute().parents) if each.exists())
    if not os.access(place, os.W_OK) or not (place == page or place.is_dir()):
        raise InputError(f"{page} cannot be written; give --report another folder")
    return page


def write_report(path: Path, findings: Findings) -> None:
    """Write the page. A section with nothing to show is left out."""
    sections = [Section("In short", _in_short(findings))]
    sections.append(Section("Who is taken for whom", _confusion(findings) + _pairs(findings)))
    sections.append(Section("Scores", _scores(findings)))
    if findings.shares:
        sections.append(Section("Other settings", _other_settings(findings)))
        sections.append(Section("What carries the result", _carriers(findings)))
    sections.append(Section("Each feature over time", _over_time(findings)))
    sections.append(Section("Terms", [Table([], [[term] for term in _TERMS])]))
    write_page(checked_destination(path), _TITLE, [each for each in sections if each.blocks])


def _is_replaceable(path: Path) -> bool:
    if not path.is_file():
        return False
    with path.open("rb") as file:
        head = file.read(1024)
    return not head or f"<title>{_TITLE}</title>".encode() in head


def _in_short(findings: Findings) -> list[Block]:
    everyone, warnings = findings.trial.everyone, []
    blocks: list[Block] = [answer(findings)]
    if findings.shares:
        warnings = confounds(everyone) + reliance(findings)
    blocks.append(_shares(findings) if findings.shares else _statuses(findings))
    blocks.append(Points("What would help", list(advice(findings))))
    blocks.append(Points("Warnings", warnings))
    return [*blocks, Points("How this was measured", _method(findings))]


def _shares(findings: Findings) -> Table:
    columns = [_cells(each) for each in (findings.shares, findings.hardware_alone) if each]
    columns[0].setdefault("let_in", f"{share(findings.expected_let_in)} expected")
    rows = [[term, *(c.get(k) for c in columns)] for k, term in _SHARES.items() if k in columns[0]]
    if caught := findings.tally.count(lambda case: case.sender, findings.tally.is_in_doubt):
        rows.append([_CAUGHT, f"{caught:,}", *[None] * (len(columns) - 1)])
    header = ["With identities", "Hardware alone"] if len(columns) > 1 else ["Share"]
    return Table(["", *header], rows)


def _cells(shares: Mapping[str, float]) -> dict[str, str]:
    if "named" in shares:
        rest = 1 - shares["named"] - shares["misnamed"] - shares["undecided"]
        shares = {**shares, "unknown": rest}
    return {name: share(value) for name, value in shares.items()}


def _statuses(findings: Findings) -> Table:
    counts = findings.tally.by("status")
    total = sum(counts[status] for status in _STATUSES) or 1
    rows = [[term, share(counts[status] / total)] for status, term in _STATUSES.items()]
    # Mixing a burst up with its device's closest neighbour is the usual way to misname it.
    pairs = findings.closest_pairs
    mixed_up = {name: p.confusion for p in pairs[::-1] for name in (p.device, p.nearest)}
    misnamed = sum(mixed_up.values()) / len(findings.trial.everyone.records)
    rows.append([_SHARES["misnamed"], f"{share(misnamed)} expected"])
    rows.append([_SHARES["let_in"], f"{share(findings.expected_let_in)} expected"])
    return Table(["", "Share"], rows)


def _method(findings: Findings) -> list[str]:
    everyone, tally, shares = findings.trial.everyone, findings.tally, findings.shares
    pool, folds = everyone.pool, len(findings.trial.folds)
    counts, spoofed = tally.by("status"), tally.count(lambda case: case.spoofed)
    notes = [
        f"{tally.cases.total():,} verdicts against {len(everyone.records):,} enrolled devices: "
        + ", ".join(f"{n:,} {kind}" for kind in (*_STATUSES, "skipped") if (n := counts[kind]))
        + (f". Of all these, {spoofed:,} are flagged as spoofed." if spoofed else ".")
        + (f" Each is on up to {pool} bursts of one sender." if pool > 1 else "")
        + (f" Every burst was checked against {everyone.claim}." if everyone.claim else "")
        + (" Skipped bursts could not be measured, and are in no share." * bool(counts["skipped"]))
    ]
    if findings.earlier is not None:
        notes.append("Each device's earlier bursts were enrolled, and its later ones tested.")
    if folds:
        notes.append(
            f"The strangers are these same devices, left out of {folds} galleries in turn."
        )
    if folds and "spoofs_let_in" in shares:
        notes[-1] += " As spoofers, they claimed one enrolled device after another."
    if findings.hardware_alone:
        notes.append(
            "With identities, the gallery checks the sender that each burst states, and follows "
            "its drift. That is the easier job. Hardware alone is the same test with them hidden."
        )
    return notes + _caveats(findings)


def _caveats(findings: Findings) -> list[str]:
    everyone, tally, shares, notes = findings.trial.everyone, findings.tally, findings.shares, []
    if shares and (flagged := tally.count(lambda case: case.sender, tally.is_in_doubt)):
        notes.append(
            f"{flagged:,} flagged spoofs are labelled as the device that they claim to be. A label "
            "may only repeat that claim, so they count neither as mistakes nor in any share."
        )
    if shares and (blank := tally.count(lambda c: not c.labelled and c.status != "skipped")):
        notes.append(f"{blank:,} verdicts have no label that tells the sender, and are left out.")
    if findings.is_partial and shares:
        notes.append(
            f"The input is long, so only each device's first bursts ({len(everyone.bursts):,} in "
            "all) were used for the scores, other settings and tests by hardware alone."
        )
    if "let_in" not in shares:
        notes.append("An expected share is the gallery's own estimate, from the enrollment.")
    if shares:
        notes.append(
            f"A yes takes at most {LIMITS['misnamed'][0]:.0%} misnamed, at most "
            f"{LIMITS['let_in'][0]:.0%} let in, and at least {1 - LIMITS['unnamed'][0]:.0%} named."
        )
    return notes


def _confusion(findings: Findings) -> list[Block]:
    devices = findings.tally.by_device()
    if not devices:
        return []
    named = {name: row["named", name] / row.total() for name, row in devices.items()}
    worst = sorted(devices, key=lambda name: named[name])
    shown = {name: devices[name] for name in sorted(worst[: figures.MOST_IN_MATRIX])}
    text = f"A row for each of the {len(devices):,} enrolled devices that were heard"
    if len(shown) < len(devices):
        text = (
            f"Only the {len(shown)} least often named of the {len(devices):,} enrolled devices "
            f"that were heard; all others had at least {share(named[worst[len(shown)]])} named"
        )
    blocks: list[Block] = [
        f"{text}. A cell is the percentage of the row's bursts that got the column's verdict"
        + (", with identities." if findings.has_identities else ".")
        + (" The matrix scrolls sideways." if len(shown) > figures.MOST_UNSCROLLED else ""),
        figures.confusion_matrix(shown),
    ]
    rows = []
    for name in (each for each in worst[:_MOST_ROWS] if named[each] < 1):
        status, device = next(each for each, _ in devices[name].most_common() if each[1] != name)
        rows.append([name, share(named[name]), device or status])
    if rows and len(devices) > figures.MOST_WITH_NUMBERS:
        blocks.append(Table(["Device", "Named", "Else mostly"], rows, "The least often named"))
    return blocks


def _pairs(findings: Findings) -> list[Block]:
    pairs = findings.closest_pairs[:_MOST_ROWS]
    rows = [[p.device, p.nearest, f"{p.distance:.1f}", share(p.confusion)] for p in pairs]
    text = (
        "The closest pairs, by the enrollment. The distance is in standard deviations of one "
        "burst; a mix-up is a burst that looks more like the other device."
    )
    header = ["Device", "Most like", "Distance", "Mix-ups expected"]
    return [text, Table(header, rows)] if rows else []


def _scores(findings: Findings) -> list[Block]:
    text = (
        "A score says how well a burst fits its nearest device. To name it, the score must reach "
        "the threshold and lie clearly above the next device's. The first bar also holds all the "
        "scores that lie further left."
    )
    if not findings.shares:
        margin, status = findings.drawn.score - findings.drawn.threshold, findings.drawn.status
        groups = {term.name: margin[status == name] for name, term in _STATUSES.items()}
        return [text, figures.margins(groups)] if np.isfinite(margin).any() else []
    tests = [(each.labelled, each.model.names) for each in findings.anonymous.with_strangers]
    margin = np.hstack([verdicts.score - verdicts.threshold for verdicts, _ in tests])
    genuine = np.hstack([is_genuine(verdicts, names) for verdicts, names in tests])
    right = np.hstack([verdicts.nearest == verdicts.label for verdicts, _ in tests])
    if not np.isfinite(margin).any():
        return []
    blocks: list[Block] = [
        text + " These are by the hardware alone." * findings.has_identities,
        figures.margins({"Genuine": margin[genuine], "Strangers": margin[~genuine]}),
    ]
    if genuine.any() and not genuine.all():
        margin = np.nan_to_num(margin, nan=-np.inf)
        curve = sweep(margin[genuine], margin[~genuine], right[genuine])
        kept = [share(curve.ccr[curve.fpr <= rate].max()) for rate in (0.01, 0.001)]
        blocks.append(
            f"With hindsight, a threshold that 1% of these "
            f"{np.sum(~genuine):,} strangers' scores reach keeps {kept[0]} of the genuine ones "
            f"with the right device; at 0.1% it keeps {kept[1]}."
        )
    return blocks


def _other_settings(findings: Findings) -> list[Block]:
    names = [
        each for each in ("named", "misnamed", "undecided", "let_in") if each in findings.shares
    ]
    rows = [
        [option, *map(_cells(shares).get, names)]
        for option, shares in findings.other_settings.items()
    ]
    text = (
        f"The same test{', with identities,' * findings.has_identities} under other options. "
        "--pool gives one verdict for several bursts, which averages out noise but not drift. "
        "--false-accept sets the threshold by the share of random radios to let in."
    )
    return [text, Table(["Option", *(_SHARES[name].name for name in names)], rows)]


def _carriers(findings: Findings) -> list[Block]:
    if len(findings.ablation) < 2:
        return []
    rows = [
        [k, _cells(v).get("accuracy"), _cells(v).get("auroc")] for k, v in findings.ablation.items()
    ]
    blocks: list[Block] = [
        "Each part of the evidence, by the hardware alone. Accuracy is the share of genuine bursts "
        "whose nearest device is right, whatever the threshold. AUROC is the chance that a genuine "
        "burst outscores a stranger's, so 50% is a guess."
        + " Learned features and votes come from the experts, small networks trained at enrollment."
        * (len(rows) > 3),
        Table(["Evidence", "Accuracy", "AUROC"], rows),
    ]
    values, senders, _ = _measured(findings)
    enrolled = set(findings.trial.everyone.model.names)
    devices = [rows for rows in rows_by_text(senders) if senders[rows[0]] in enrolled]
    if len(ratios := figures.separations(values, devices)) > 1:
        blocks.append(
            "How far the devices lie apart in each feature, against the scatter of one device's "
            "bursts. Below 1, a feature says little about a single burst."
        )
        blocks.append(figures.feature_strengths(ratios))
    return blocks


def _over_time(findings: Findings) -> list[Block]:
    values, senders, is_later = _measured(findings)
    devices = sorted(set(filter(None, senders)))
    shown = set(devices[: figures.MOST_DEVICES_DRAWN])
    groups = {
        senders[rows[0]]: rows
        for rows in rows_by_text(senders)
        if senders[rows[0]] in {None, *shown}
    }
    rest = "(strangers, spoofs and others)" if findings.shares else "(not named)"
    panels = figures.features_over_time(values, groups, is_later, rest)
    text = (
        "Each device's bursts in the order sent"
        + (
            f", for the first {len(shown)} of {len(devices):,} devices"
            * (len(devices) > len(shown))
        )
        + (". Enrolled bursts lie left of 0" * (findings.earlier is not None))
        + ". A feature helps where the colours stay apart."
    )
    return [text, panels] if panels.figures else []


def _measured(findings: Findings) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray]:
    """The features, each row's device or None, and whether the row was tested or enrolled."""
    names, tally = [each.name for each in findings.contents.front_end.features], findings.tally
    if findings.earlier is not None:
        bursts = findings.earlier.join([findings.earlier, findings.trial.everyone.bursts])
        is_later = np.arange(len(bursts)) >= len(findings.earlier)
        return dict(zip(names, bursts.features.T, strict=True)), bursts.origin.label, is_later
    drawn = findings.drawn[findings.drawn.status != "skipped"]
    senders = drawn.device
    if findings.shares:
        cases = tally.cases_of(drawn)
        senders = object_column([c.sender if tally.is_genuine(c) else None for c in cases])
    return {name: drawn.features[name] for name in names}, senders, np.ones(len(drawn), bool)
