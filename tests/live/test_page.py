import shutil
import threading
from contextlib import contextmanager
from itertools import chain

import httpx
import numpy as np
import pytest
from live.mocks import wait_until
from playwright.sync_api import expect, sync_playwright

from radioprint import InputError
from radioprint.live import watch
from radioprint.live.server import is_own_host
from radioprint.live.status import Trend, flattened

HOSTILE = "<img src=x onerror=alert(1)></script>\"'&amp;"


@contextmanager
def serving(gallery, air, **options):
    """A watch that has judged `air`, and waits for more."""
    ending = threading.Event()
    arrays = chain([air.samples, np.zeros(50_000, np.complex64)], iter(ending.wait, True))
    watching = watch(gallery, arrays, serve=0, **options)
    thread = threading.Thread(target=list, args=(watching,))
    thread.start()
    try:
        wait_until(lambda: sum(watching.status()["bursts"].values()) == len(air.annotations))
        yield watching
    finally:
        ending.set()
        thread.join()


@pytest.fixture(scope="module")
def client(gallery, air):
    with serving(gallery, air) as watching, httpx.Client(trust_env=False) as client:
        client.base_url = watching.url
        yield client


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        options = ["--disable-background-networking", "--no-proxy-server"]
        browser = playwright.chromium.launch(executable_path=chromium, args=options)
        expect.set_options(timeout=60_000)
        yield browser.new_page()
        browser.close()


def test_the_json_tells_what_was_heard(client, air):
    assert client.base_url.host == "127.0.0.1"
    status = client.get("status.json").json()
    heard = {each["device"]: each for each in status["devices"] if each["state"] == "seen"}
    assert list(heard) == ["lora-000", "lora-001", "lora-002"]
    assert all(each["bursts"] == 6 and each["bursts_per_minute"] > 0 for each in heard.values())
    assert all(min(each["trend"][:1]) > status["threshold"] for each in heard.values())
    assert [(each["stranger"], each["bursts"]) for each in status["strangers"]] == [
        ("stranger-1", 6)
    ]
    assert [each["event"] for each in status["alerts"]] == ["stranger"]
    assert status["source"]["samples"] == len(air.samples) + 50_000


@pytest.mark.parametrize("path", ["", "status.json", "page.js"])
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


def test_the_page_shows_a_hostile_name_as_text(page, own_gallery, fleet):
    own_gallery.rename("lora-000", HOSTILE)
    requests, troubles = [], []
    page.on("request", lambda request: requests.append(request.url))
    for event in ("pageerror", "dialog", "console"):
        page.on(event, lambda trouble: troubles.append(trouble))
    with serving(own_gallery, fleet.air([0, 20], 4, 6, duty=0.5), claim=HOSTILE) as watching:
        page.goto(watching.url)
        expect(page.locator("#devices tr")).to_have_count(8)
        expect(page.locator("#devices tr").first).to_contain_text(f"{HOSTILE}spoofed")
        expect(page.locator("#devices polyline")).to_have_count(1)
        expect(page.locator("#alerts")).to_contain_text(f"claims to be {HOSTILE}")
        expect(page.locator("#map circle")).to_have_count(8)
        expect(page.locator("#map .stranger")).to_have_count(1)
        expect(page.locator("#state")).to_have_text("receiving")
        assert page.locator("main img").count() == 0
        assert troubles == []
    expect(page.locator("#state")).to_have_text("the watch is not answering")
    assert all(url.startswith(watching.url) for url in requests)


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
