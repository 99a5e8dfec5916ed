"""What makes each method that method, on cases small enough to work out by hand."""

import copy
from math import exp, log, sqrt

import numpy as np
import pytest
import torch
from pytest import approx
from torch import nn, tensor

from radioprint.experts.backbones import Backbone
from radioprint.experts.hardware import seeded
from radioprint.experts.recipe import Recipe
from radioprint.studies.open_set.method import Setup
from radioprint.studies.open_set.methods import ENSEMBLE_RULES, oltr, openmatch, openmax
from radioprint.studies.open_set.methods import trained_methods as every_method
from radioprint.studies.open_set.methods.hyper_rsi import ComplexConv
from radioprint.studies.open_set.methods.ns_rff import Synchroniser
from radioprint.studies.open_set.parts.committee import Committee
from radioprint.studies.open_set.parts.tails import Weibulls, pareto_median

FIRST = tensor([0])
FEATURE = tensor([[2.0, 0.0]])
POINTS = tensor([[1.0, 1.0], [0.0, 2.0]])
"""FEATURE lies at distances 1 and 4 from them, and has dot products 2 and 0."""


@pytest.fixture(autouse=True)
def _repeatable():
    with seeded(0):
        yield


def build(name, classes=2, **parts):
    """A method with some of its parts replaced by known ones."""
    method = every_method()[name](Setup(classes, (2, 32), "compact", Recipe(1, batch_size=8)))
    for part, value in parts.items():
        setattr(method, part, nn.Parameter(value) if isinstance(value, torch.Tensor) else value)
    return method


def with_points(name):
    return build(name, embed=nn.Identity(), points=POINTS.clone(), radius=tensor(0.25))


def linear(weight, bias=0.0):
    layer = nn.Linear(len(weight[0]), len(weight))
    layer.weight.data, layer.bias.data = tensor(weight), torch.zeros(len(weight)) + tensor(bias)
    return layer


def cross_entropy(own, *others):
    return -log(exp(own) / sum(map(exp, (own, *others))))


def sigmoid(logit):
    return 1 / (1 + exp(-logit))


@pytest.mark.parametrize(
    ("name", "logits", "penalty", "score"),
    [
        ("GCPL", (-16, -64), 16, -16),
        ("RPL", (16, 64), 0.75**2, 64),
        ("ARPL", (1 - 2, 4), 1.75, 4),
        ("ARPL+CS", (1 - 2, 4), 1.75, 4),
        ("MPF", (2 - 1, -4), 0.75, 1),
        ("AMPF", (2 - 1, -4), 0.75, 1),
        ("AMPF++", (2 - 1, -4), 0.75, 1),
    ],
)
def test_distance_methods_loss_and_score(name, logits, penalty, score):
    method = with_points(name)
    assert method.loss(FEATURE, FIRST).item() == approx(cross_entropy(*logits) + 0.1 * penalty)
    decision = method.predict(FEATURE)
    assert (decision.label.item(), decision.score.item()) == approx((np.argmax(logits), score))


def test_arpl_cs_wants_fakes_equally_far_from_all_points():
    method, chance = with_points("ARPL+CS"), sigmoid(3)
    entropy = -chance * log(chance) - (1 - chance) * log(1 - chance)
    assert method.certainty(FEATURE).item() == approx(exp(-entropy))
    assert method.certainty(tensor([[0.5, 1.5]])).item() == approx(1 / 2)
    gain = method.loss_with_fakes(FEATURE, FIRST, FEATURE, method.certainty)
    assert (gain - method.loss(FEATURE, FIRST)).item() == approx(0.1 * exp(-entropy), abs=1e-6)


def test_fakes_leave_the_statistics_of_real_bursts_alone():
    method, real = build("ARPL+CS"), torch.randn(8, 2, 32)
    before = copy.deepcopy(method.embed).eval()(real)
    method.embed_fakes(100 + real)
    assert torch.equal(method.eval().embed(real), before)
    assert not torch.allclose(method.embed_fakes(real), before)


def test_ampf_pushes_fakes_past_an_edge_that_follows_the_radius():
    method = with_points("AMPF")
    generators, classifiers = method.edge_costs(epoch=1)
    kappa, from_centre = log(4) * (10 + 0.5 / 0.25), 2.25
    method.radius.data = tensor(0.5)
    assert generators(FEATURE).item() == approx(kappa * 0.25 - from_centre)
    assert classifiers(FEATURE).item() == approx(kappa * 0.5 - from_centre)
    assert generators(10 * FEATURE).item() == 0


def test_ampf_plus_plus_aims_a_second_generator_at_the_centre():
    targets = with_points("AMPF++").targets(20_000)
    assert targets.mean(dim=0).tolist() == approx([0.5, 1.5], abs=0.002)
    assert targets.std(dim=0).tolist() == approx([(0.5 / 2) / (1 + 3)] * 2, rel=0.02)


@pytest.mark.parametrize(
    ("name", "generator"), [("ARPL+CS", "gan"), ("AMPF", "gan"), ("AMPF++", "inner_generator")]
)
def test_an_epoch_trains_the_generator(name, generator):
    method = build(name)
    before = copy.deepcopy(list(getattr(method, generator).parameters()))
    method.fit(torch.randn(16, 2, 32), torch.arange(16) % 2)
    assert not any(map(torch.equal, before, getattr(method, generator).parameters()))


def test_openmax_moves_outlying_logits_to_unknown():
    revised = np.exp([3 * (1 - 0.5 * 2 / 3), 6 * (1 - 0.25), 0.9 * (1 - 1 / 3), 1 + 1.5 + 0.3])
    chances = openmax.revised_softmax(tensor([[3.0, 6.0, 0.9]]), tensor([[0.5, 0.25, 1.0]]))
    assert chances[0].tolist() == approx(revised / revised.sum(), rel=1e-5)
    distance = openmax.distances(tensor([[3.0, 4.0]]), tensor([[6.0, 0.0]]))
    assert distance.item() == approx(5 / 200 + 1 - 0.6)


def test_openmax_rejects_confident_logits_that_are_far_from_their_mean():
    method, y = build("OpenMax", backbone=nn.Identity(), head=nn.Identity()), torch.arange(200) % 2
    method.calibrate(5 * torch.eye(2)[y] + 0.3 * torch.randn(200, 2), y)
    assert method.predict(tensor([[5.0, 0.0], [30.0, -30.0]])).accepted.tolist() == [True, False]


def test_tail_fits_recover_known_distributions():
    rng = np.random.default_rng(0)
    fit = Weibulls.fit([tensor(0.02 * rng.weibull(3, 2000))], tail=2000)
    assert (fit.shape.item(), fit.scale.item()) == approx((3, 0.02), rel=0.05)
    assert fit.cdf(fit.scale[None]).item() == approx(1 - exp(-1))
    exponential = tensor(rng.exponential(size=100_000))
    assert pareto_median(exponential, 0.01) == approx(log(200), abs=0.1)


def test_crosr_adds_reconstruction_to_the_loss_and_latents_to_the_vector():
    method, x, y = build("CROSR").eval(), 3 * torch.ones(4, 2, 32), torch.arange(4) % 2
    for layer in (method.head, method.descents[0]):
        nn.init.zeros_(layer.weight), nn.init.zeros_(layer.bias)
    assert method.loss(x, y).item() == approx(log(2) + 9)
    assert method.activations(x).shape == (4, 2 + 3 * 32)


def test_doc_has_independent_sigmoids_and_a_threshold_for_each():
    method = build("DOC", network=nn.Identity())
    assert method.loss(tensor([[2.0, 1.0]]), FIRST).item() == approx(-log(sigmoid(2) * sigmoid(-1)))
    method.calibrate(tensor([[0.9, 0.5], [0.7, 0.5], [0.5, 0.2]]).logit(), tensor([0, 0, 1]))
    assert method.thresholds.tolist() == approx([1 - sqrt((0.1**2 + 0.3**2) / 2), 0.5])
    decision = method.predict(tensor([[0.7, 0.6], [0.6, 0.7]]).logit())
    assert decision.score.tolist() == approx([0.7, 0.7])
    assert decision.accepted.tolist() == [False, True]


def test_oltr_enriches_from_memory_and_scales_by_reachability():
    nothing = [[0.0, 0.0], [0.0, 0.0]]
    method = build(
        "OLTR", centroids=POINTS.clone(), recall=linear(nothing), selector=linear(nothing, 20.0)
    )
    method.head.weight.data = torch.eye(2)
    meta = (np.array([2, 0]) + np.array([0.5, 1.5])) * 10 / sqrt(2)
    assert method.logits(FEATURE)[0].tolist() == approx(16 * meta / (1 + np.linalg.norm(meta)))
    assert oltr.centroid_loss(FEATURE, POINTS, FIRST).item() == approx(2 / 2 + 0.01 * (10 - 8))
    maps = torch.randn(3, 4, 5)
    assert torch.equal(oltr.ModulatedAttention(4, 5)(maps), maps)


def test_osrci_scores_and_trains_against_a_logit_of_zero():
    method = build("OSRCI", network=nn.Identity())
    assert method.open_loss(FEATURE, tensor([2])).item() == approx(cross_entropy(0, 2, 0))
    known_chance = method.predict(FEATURE).score.sigmoid().item()
    assert known_chance == approx(1 - 1 / (exp(2) + exp(0) + 1))


def test_osrci_counterfactuals_settle_where_closeness_and_doubt_balance():
    same = nn.Identity()
    method = build("OSRCI", encoder=same, decoder=same, network=linear([[0.0, 4.0], [0.0, 0.0]]))
    angle = np.linspace(-1.5, 1.5, 30_001)
    best = angle[np.argmin(2 - 2 * np.cos(angle) + np.log(2 + np.exp(4 * np.sin(angle))))]
    assert method.counterfactuals(FEATURE)[0].tolist() == approx(
        [np.cos(best), np.sin(best)], abs=1e-3
    )


def test_openmatch_losses_and_score():
    def pairs(*inlier):
        return tensor([[[1 - chance for chance in inlier], inlier]]).log()

    logits, first, second = tensor([[1.0, 0.0, 0.0]]), pairs(0.8, 0.9, 0.1), pairs(0.5, 0.5, 0.5)
    labelled = cross_entropy(1, 0, 0) - log(0.8) - log(1 - 0.9)
    assert openmatch.labelled_loss(logits, first, FIRST).item() == approx(labelled)
    entropy = np.mean([-p * log(p) - (1 - p) * log(1 - p) for p in (0.8, 0.9, 0.1, 0.5, 0.5, 0.5)])
    unlabelled = 0.1 * entropy + 0.5 * 2 * (0.3**2 + 0.4**2 + 0.4**2)
    assert openmatch.unlabelled_loss(first, second).item() == approx(unlabelled)
    assert openmatch.inlier_decision(logits, first).score.item() == approx(0.8)
    assert openmatch.fixmatch_loss(logits, first, -logits).item() == approx(cross_entropy(-1, 0, 0))
    assert openmatch.fixmatch_loss(logits, pairs(0.4, 0.9, 0.9), -logits).item() == 0


def test_ns_rff_takes_out_the_frequency_and_phase_that_it_estimates():
    phase = 2 * torch.pi * 3 * torch.arange(32) / 32 + 0.7
    tone = torch.stack([phase.cos(), phase.sin()])[None]
    steady = Synchroniser(lambda _: tensor([[-3.0]]), lambda _: tensor([[0.7]]))(tone)
    np.testing.assert_allclose(steady[0].T, [[1, 0]] * 32, atol=1e-5)


@pytest.mark.parametrize(
    ("name", "logits"), [("NS-RFF", (10 * 0.6, 10 * 0.8)), ("HyperRSI", (8 * 0.4, 8 * 0.8))]
)
def test_hypersphere_losses_and_scores_by_class_means(name, logits):
    method, feature = build(name, embed=nn.Identity()), tensor([[3.0, 4.0]])
    method.head.weight.data = torch.eye(2)
    assert method.loss(feature, FIRST).item() == approx(cross_entropy(*logits))
    method.calibrate(tensor([[9.0, 0.0], [0.0, 1.0], [-1.0, 0.0]]), tensor([0, 0, 1]))
    assert method.predict(feature).score.item() == approx(1.4 / sqrt(2))


def test_hyperrsi_turns_away_half_of_its_one_percent_tail():
    method, y = build("HyperRSI", embed=nn.Identity()), torch.arange(20_000) % 2
    x = torch.eye(2)[y] + 0.1 * torch.randn(len(y), 2)
    method.calibrate(x, y)
    assert (~method.predict(x).accepted).float().mean().item() == approx(0.005, abs=0.001)


def test_hyperrsi_convolves_with_complex_weights():
    layer, x = ComplexConv(2, 3), torch.randn(5, 2, 16, dtype=torch.complex64)
    expected = nn.functional.conv1d(x, torch.complex(*layer.weight), padding=1)
    given = layer(torch.cat([x.real, x.imag], dim=1))
    torch.testing.assert_close(torch.complex(*given.chunk(2, dim=1)), expected)
    assert any(isinstance(part, ComplexConv) for part in build("HyperRSI").modules())


def test_mc_dropout_drops_a_tenth_after_every_stage_in_each_pass():
    parts = {
        "backbone": Backbone([nn.Identity()] * 2, [1, 1]),
        "head": linear([[1.0], [0.0]], [0, 1]),
    }
    x = torch.ones(4000, 1, 1)
    kept = (build("MC Dropout", **parts).eval().passes(x).logits[..., 0] > 0).sum(dim=0).float()
    assert (kept.mean(), kept.var()) == approx((10 * 0.9**3, 10 * 0.9**3 * (1 - 0.9**3)), rel=0.06)
    entropy = -build("MC-dropout consistency", **parts).eval().predict(x).score
    assert entropy.max().item() == approx(log(2))


def test_multi_head_sums_ten_losses_and_counts_ten_votes():
    heads = linear([[1.0], [0.0]] * 7 + [[0.0], [1.0]] * 3)
    method = build("Multi-head consistency", backbone=Backbone([nn.Identity()], [1]), heads=heads)
    x = torch.ones(1, 1, 1)
    assert method.loss(x, FIRST).item() == approx(7 * cross_entropy(1, 0) + 3 * cross_entropy(0, 1))
    assert method.predict(x).score.item() == approx(0.7 * log(0.7) + 0.3 * log(0.3))


@pytest.mark.parametrize(
    ("name", "label", "score"),
    [("Deep ensemble", 1, 0.588), ("Max-agreement", 0, 3), ("Decision entropy", 0, -0.6730)],
)
def test_three_lukewarm_experts_against_two_sure_ones(name, label, score):
    committee = Committee(tensor([[[0.62, 0.38]]] * 3 + [[[0.1, 0.9]]] * 2).log())
    decision = ENSEMBLE_RULES[name](committee)
    assert (decision.label.item(), decision.score.item()) == approx((label, score), abs=1e-4)


def test_a_tied_vote_goes_to_the_higher_mean_softmax():
    assert Committee(tensor([[[0.6, 0.4]], [[0.1, 0.9]]]).log()).vote.label.item() == 1
