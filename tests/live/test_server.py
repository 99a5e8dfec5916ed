import httpx
import numpy as np
import pytest
from live.mocks import in_background, wait_until

from radioprint import InputError
from radioprint.live import watch
from radioprint.live.map import flattened, positions
from radioprint.live.server import is_own_host
from radioprint.live.status import Trend


@pytest.fixture(scope="module")
def client(gallery, air):
    watching = watch(gallery, air.samples, serve=0, stay=True)
    with in_background(watching), httpx.Client(base_url=watching.url, trust_env=False) as client:
        wait_until(lambda: sum(watching.status()["bursts"].values()) == len(air.annotations))
        yield client


def test_the_json_tells_what_was_heard(client, air):
    assert client.base_url.host == "127.0.0.1"
    status = client.get("status.json").json()
    heard = {each["device"]: each for each in status["devices"] if each["state"] == "seen"}
    assert list(heard) == ["lora-000", "lora-001", "lora-002"]
    assert all(each["bursts"] == 6 and each["bursts_per_minute"] > 0 for each in heard.values())
    assert all(each["trend"][-1] >= round(each["threshold"], 2) for each in heard.values())
    assert [(each["stranger"], each["bursts"]) for each in status["strangers"]] == [
        ("stranger-1", 6)
    ]
    assert [each["event"] for each in status["alerts"]] == ["stranger"]
    assert status["source"]["samples"] == len(air.samples)


@pytest.mark.parametrize("path", ["", "status.json", "page.js", "metrics"])
def test_the_server_is_read_only_and_checks_the_host(client, path):
    assert "default-src 'self'" in client.get(path).headers["content-security-policy"]
    assert client.get(path, headers={"host": "rebound.example"}).status_code == 400
    assert {client.request(verb, path).status_code for verb in ("POST", "PUT", "DELETE")} == {405}


@pytest.mark.parametrize("path", ["docs", "openapi.json", "%2e%2e/server.py"])
def test_nothing_else_is_served(client, path):
    assert client.get(path).status_code == 404


def test_a_port_in_use_is_an_error(client, gallery):
    with pytest.raises(InputError, match="another port"):
        watch(gallery, [], serve=client.base_url.port)


@pytest.mark.parametrize(
    ("header", "on_loopback", "everywhere"),
    [
        ("localhost:8080", True, True),
        ("127.0.0.1", True, True),
        ("[::1]:8080", True, True),
        ("192.0.2.7:8080", False, True),
        ("localhost.example", False, False),
        ("127.0.0.1.example:8080", False, False),
        ("localhost:8080.example", False, False),
        ("rebound.example@localhost", False, False),
        ("", False, False),
    ],
)
def test_only_our_own_names_pass(header, on_loopback, everywhere):
    assert is_own_host(header, "127.0.0.1") == on_loopback
    assert is_own_host(header, "0.0.0.0") == everywhere


def test_a_trend_covers_the_whole_watch_in_few_points():
    trend = Trend()
    for score in np.linspace(20, 10, 100_000):
        trend.add(score)
    assert 24 <= len(trend.points) < 48
    assert (trend.points[0], trend.points[-1]) == pytest.approx((20, 10), abs=0.7)


@pytest.mark.parametrize("shape", [(1, 1), (1, 5), (2, 1), (3, 5)])
def test_the_map_keeps_the_distances_of_a_small_fleet(shape):
    points = np.random.default_rng(0).normal(size=shape)
    flat = flattened(points)
    assert flat.shape == (len(points), 2)
    assert np.linalg.norm(flat - flat[0], axis=1) == pytest.approx(
        np.linalg.norm(points - points[0], axis=1)
    )


def test_the_map_goes_by_scatter_and_bears_missing_features():
    scatter = np.array([100, 0.01, np.nan]) * np.array([[-1], [1]])
    places = positions([np.array([x, y, 0]) + scatter for x, y in [(0, 0), (100, 0), (0, 1)]])
    near, far = np.linalg.norm(places[1:] - places[0], axis=1)
    assert far / near == pytest.approx(100)
