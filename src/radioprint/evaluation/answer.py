"""Whether to trust a gallery, and what would help, in plain words."""

from collections.abc import Iterator, Mapping, Sequence

from radioprint.evaluation.assessment import EVERYTHING, WITHOUT_CARRIER
from radioprint.evaluation.confounds import shared_captures
from radioprint.evaluation.findings import Findings
from radioprint.evaluation.page import Answer, share

LIMITS = {
    "misnamed": (0.02, 0.05),
    "unnamed": (0.10, 0.50),
    "let_in": (0.05, 0.25),
    "expected_let_in": (0.05, 0.25),
    "spoofs_let_in": (0.05, 0.25),
}
"""Beyond the first share a gallery is trusted only in part, and beyond the second not at all."""
_FAULTS = {
    "misnamed": "gives {} of genuine bursts another device's name",
    "unnamed": "names only {} of genuine bursts",
    "let_in": "lets in {} of strangers' bursts",
    "expected_let_in": "expects to let in {} of strangers' bursts",
    "spoofs_let_in": "lets in {} of spoofed bursts",
}
_FEWEST_VERDICTS = 30
"""With no mistake in so many, the true share of mistakes may still be 10%."""
_MANY_FLAGGED = 0.02
_WORTH_A_CHANGE = 0.02


def answer(findings: Findings) -> Answer:
    """Yes, only in part, or no; or why these bursts cannot show it."""
    if not findings.shares:
        return _without_labels(findings)
    shown = {**findings.shares, "unnamed": findings.shares["named"]}
    if "let_in" not in shown:
        shown["expected_let_in"] = findings.expected_let_in
    levels = _levels(shown)
    faults = [_FAULTS[name].format(share(shown[name])) for name, level in levels.items() if level]
    rest, worst = _identities(findings), max(levels.values())
    if faults:
        merit = (
            "" if levels["unnamed"] else f"names {share(shown['named'])} of genuine bursts, but "
        )
        reason = f"It {merit}{_listed(faults)}.{rest}"
        if worst > 1:
            return Answer("bad", "No: do not rely on this gallery yet.", reason)
        return Answer("mixed", "Trust this gallery only in part.", reason)
    if doubts := list(_doubts(findings)):
        reason = f"The shares are good, but {_listed(doubts)}.{rest}"
        return Answer("mixed", "This gallery looks sound, but that is not proven.", reason)
    reason = "It names most genuine bursts, seldom gives a wrong name, and keeps strangers out."
    return Answer("good", "Yes: you can trust this gallery on bursts like these.", reason + rest)


def advice(findings: Findings) -> Iterator[str]:
    """What would help, the most useful first."""
    tally, shares, records = findings.tally, findings.shares, findings.trial.everyone.records
    victims = [name for name, _ in tally.by("claimed", lambda case: case.spoofed).most_common()]
    if victims and findings.earlier is None:
        yield (
            f"Look into the bursts that were flagged as spoofs of {_some(victims)}. If the radio "
            "was the genuine one, it has drifted or been replaced: enroll it again."
        )
    yield from _for_faults(findings) if shares else _for_unlabelled(findings)
    if once := sum(len(device.captures) == 1 for device in records):
        yield (
            f"Enroll a capture from another day: {once} of the {len(records)} devices have only "
            "one, which cannot show how they drift."
        )
    if shares and "let_in" not in shares:
        yield "To measure the strangers let in, add recordings of radios that are not enrolled."


def reliance(findings: Findings) -> list[str]:
    """The warning that the carrier offset carries the result, if it does."""
    whole, rest = findings.ablation[EVERYTHING], findings.ablation.get(WITHOUT_CARRIER, {})
    if "accuracy" not in rest or 1 - rest["accuracy"] < 2 * (1 - whole["accuracy"]) + 0.15:
        return []
    return [
        f"The carrier offset carries the result: without it, accuracy is {share(rest['accuracy'])} "
        f"instead of {share(whole['accuracy'])}. An attacker with a software radio can copy a "
        "carrier offset."
    ]


def _levels(shares: Mapping[str, float]) -> dict[str, int]:
    """How many of its limits each share exceeds."""
    values = {**shares, "unnamed": 1 - shares["named"]}
    return {
        name: sum(values[name] > limit + 1e-9 for limit in limits)
        for name, limits in LIMITS.items()
        if name in values
    }


def _without_labels(findings: Findings) -> Answer:
    tally, headline = findings.tally, "These bursts cannot show whether to trust this gallery."
    reason = "They carry no label of an enrolled device, so no verdict can be checked."
    if tally.count(lambda case: case.sender, tally.is_in_doubt):
        reason = "Every burst that is labelled as an enrolled device was flagged as a spoof."
    elif not tally.count(lambda case: case.status != "skipped"):
        reason = "None of them could be measured."
    return Answer("mixed", headline, reason)


def _doubts(findings: Findings) -> Iterator[str]:
    tally = findings.tally
    if (genuine := tally.count(tally.is_genuine)) < _FEWEST_VERDICTS:
        yield f"they rest on only {genuine} verdicts"
    if shared_captures(findings.trial.everyone):
        yield "devices were tested on the capture that they were enrolled from"
    if "let_in" not in findings.shares:
        yield "no stranger was heard"
    if (flagged := tally.count(lambda c: c.sender, tally.is_in_doubt)) > _MANY_FLAGGED * genuine:
        yield f"they leave out {flagged:,} flagged spoofs, which only you can confirm"


def _identities(findings: Findings) -> str:
    alone = findings.hardware_alone
    if "named" not in alone:
        return ""
    if max(_levels(alone).values()) <= max(_levels(findings.shares).values()):
        return ""
    return (
        " That holds for bursts that state their sender. By the hardware alone it does worse, so "
        "use it to check identities and not to name anonymous bursts."
    )


def _for_unlabelled(findings: Findings) -> Iterator[str]:
    yield (
        "To measure the mistakes, put each device's recordings in a sub-folder of its name, or "
        "run radioprint evaluate on the recordings that you enrolled."
    )
    if (counts := findings.tally.by("status"))["unknown"] > counts.total() / 2:
        yield (
            "Most bursts are unknown. Run radioprint discover to group them by sender. If they "
            "should be known, check the receiver's tuning, or pass --reference NAME."
        )


def _for_faults(findings: Findings) -> Iterator[str]:
    tally, levels = findings.tally, _levels(findings.shares)
    yield from _better_settings(findings)
    alike = [pair for pair in findings.closest_pairs if pair.confusion > LIMITS["misnamed"][0]]
    if alike and any(levels.values()):
        pairs = [f"{pair.device}/{pair.nearest}" for pair in alike]
        yield f"Replace one radio of each pair that is much alike, if you can: {_some(pairs)}."
    if levels.get("let_in"):
        yield "Enroll the neighbours that you hear too, so that they stop passing for your devices."
    if levels.get("spoofs_let_in"):
        yield "Do not act on one burst: radioprint watch weighs many before it reports a spoof."
    heard = tally.by("sender", tally.is_genuine)
    lost = tally.by("sender", lambda case: tally.is_genuine(case) and case.status == "unknown")
    if missed := [name for name, n in lost.most_common() if n > LIMITS["unnamed"][0] * heard[name]]:
        yield f"Enroll a later capture of {_some(missed)}, whose bursts are often unknown."


def _better_settings(findings: Findings) -> Iterator[str]:
    """An option is advised only if it helped here."""
    now, others = findings.trial.shares, findings.other_settings
    if "named" not in now:
        return
    for option, then in others.items():
        gain = then.get("named", 0) - now["named"]
        harm = max(then.get(name, 0) - now.get(name, 0) for name in ("misnamed", "let_in"))
        if gain > _WORTH_A_CHANGE and harm < gain / 2:
            yield f"Pass {option}, which names {share(then['named'])} of genuine bursts."
            break
    for option, then in others.items():
        stricter = now.get("let_in", 0) > LIMITS["let_in"][0] >= then.get("let_in", 1)
        if stricter and then.get("named", 0) > 1 - LIMITS["unnamed"][1]:
            yield (
                f"If strangers matter most, pass {option}: it lets in {share(then['let_in'])} of "
                f"their bursts, and names {share(then['named'])} of genuine ones."
            )
            break


def _some(names: Sequence[object]) -> str:
    shown = [str(name) for name in names[:3]]
    return _listed(shown + [f"{len(names) - 3} more"] * (len(names) > 3))


def _listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(items[:-1]), items[-1]]))
