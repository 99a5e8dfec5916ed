"""The sections of the report on one data set."""

from radioprint.evaluation import Block, Section, percent
from radioprint.studies.job import Result
from radioprint.studies.open_set import figures
from radioprint.studies.open_set.claims import claims_table, product_remark
from radioprint.studies.open_set.findings import LOW_CONFIDENCE, OVERCONFIDENT, Findings
from radioprint.studies.open_set.settings import Settings
from radioprint.studies.open_set.tables import metrics_table, thresholds_table
from radioprint.studies.open_set.trial import Outcome, Trial


def sections_of(
    trial: Trial, findings: Findings, outcome: Outcome, images: Result | None, settings: Settings
) -> list[Section]:
    """Tables average the seeds; figures show the first seed's `outcome`."""
    name, known, committee = trial.data_set.name, outcome.known, outcome.committee
    results: list[Block] = [
        _protocol(findings, settings),
        metrics_table(findings.rows, "All unknowns, %"),
        *product_remark(findings),
    ]
    if (thresholds := thresholds_table(findings.rows)).rows:
        results.append(thresholds)
    if committee is None or images is None:
        return [Section(f"{name}: results", results)]

    overconfidence: list[Block] = [
        _overconfidence(trial, findings, images["name"], images["ouss_rate"]),
        figures.confidence_density(known, committee, images),
        figures.confidence_heat_map(known, committee),
    ]
    if findings.ouss_subset:
        overconfidence.append(metrics_table(findings.ouss_subset, "Only the OUSS as unknowns, %"))
    else:
        overconfidence.append("No unknown burst is overconfident, so the OUSS subset is empty.")
    votes: list[Block] = [
        figures.swarm(outcome),
        figures.low_confidence(known, committee),
        figures.entropy_against_bound(committee),
        figures.by_experts(outcome, committee, findings.by_experts),
    ]
    if five := [row for row in findings.by_experts if row["experts"] == 5]:
        votes.append(metrics_table(five, "With five experts, %"))
    return [
        Section(f"{name}: results", [*results, claims_table(findings, images)]),
        Section(f"{name}: overconfidence", overconfidence),
        Section(f"{name}: the experts' votes", votes),
    ]


def _protocol(findings: Findings, settings: Settings) -> str:
    summary, recipe = findings.summary, settings.recipe
    network = (
        "the front end's measurements, through three dense layers"
        if settings.front_end
        else f"each burst's first 256 samples, through the {settings.backbone_name} backbone"
    )
    split = "at random" if summary["split"] == "random" else f"by {summary['split']}"
    return (
        f"{'Simulated bursts' if summary['simulated'] else 'Recordings'} of "
        f"{len(summary['known'])} known and {len(summary['unknown'])} unknown devices, split "
        f"{split} into {summary['train_bursts']} bursts to train on and {summary['test_bursts']} "
        f"to test. The paper's methods get {network}, for {recipe.epochs} epochs in batches of "
        f"{recipe.batch_size} at a rate of {recipe.learning_rate}"
        f"{' that falls to 0' * recipe.annealed}, with {settings.experts} experts. The strong "
        f"baselines and radioprint get whole bursts as signal {summary['signal']}. "
        f"Seeds: {settings.seeds}. AUIN and AUOUT are "
        f"{'trapezoid areas' if settings.trapezoid else 'average precision'}."
    )


def _overconfidence(trial: Trial, findings: Findings, images: str, image_rate: float) -> str:
    summary = findings.summary
    published = trial.data_set.preset and trial.data_set.preset.ouss_rate
    return (
        f"An expert gives {percent(summary['ouss_rate'])}% of the unknown bursts a confidence over "
        f"{OVERCONFIDENT} on average, from {percent(summary['ouss_rate_least'])}% to "
        f"{percent(summary['ouss_rate_most'])}%: that is the OUSS rate"
        + (f" (published: {percent(published)}%)" if published else "")
        + f". On unknown images ({images}) the rate is {percent(image_rate)}%. Of the known "
        f"bursts, {percent(summary['low_confidence_rate'])}% get a confidence under "
        f"{LOW_CONFIDENCE}."
    )
