"""The live page in a real browser."""

import os
import re
import shlex
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest
from live import site
from live.mocks import in_background, wait_until
from playwright.sync_api import expect, sync_playwright

from radioprint.live import watch

HOSTILE = "<img src=x onerror=alert(1)></script>\"'&amp; $(x)"
LONG = "north-warehouse-cold-room-temperature-sensor-number-"
LAPTOP, PHONE = {"width": 1280, "height": 800}, {"width": 360, "height": 740}


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("chromium is not installed")
    with sync_playwright() as playwright:
        options = ["--disable-background-networking", "--no-proxy-server"]
        browser = playwright.chromium.launch(executable_path=chromium, args=options)
        expect.set_options(timeout=30_000)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    page, troubles = browser.new_page(viewport=LAPTOP), []
    for event in ("pageerror", "dialog"):
        page.on(event, lambda trouble: troubles.append(trouble))
    page.on("console", lambda line: "ERR_CONNECTION" in line.text or troubles.append(line.text))
    yield page
    page.close()
    assert troubles == []


@contextmanager
def serving(gallery, **options):
    """A watch that waits for input, and a function that sends it some."""
    outlet, inlet = os.pipe()
    with os.fdopen(outlet, "rb", 0) as source, os.fdopen(inlet, "wb") as sender:
        watching = watch(gallery, source, serve=0, **options)
        with in_background(watching):
            yield watching, lambda data: (sender.write(data), sender.flush())


def rows_only(log):
    return log.partition(b"\n")[2]


@pytest.fixture(scope="module")
def big_site(tmp_path_factory):
    """300 nodes. A clone of node 1 begins, and then 250 strangers pass."""
    folder = tmp_path_factory.mktemp("big")
    gallery = site.enrolled(folder, 300, hours=3)
    for node, name in [(1, HOSTILE), (2, f"{LONG}1"), (3, f"{LONG}2")]:
        gallery.rename(site.address(node), name)
    passing = [site.uplinks(node, 26, 26.3, every_s=60) for node in range(-250, 0)]
    clone, talkative = site.uplinks(1.5, 24, 27, posing_as=1), site.uplinks(250, 27, 29)
    log = site.log(range(290), 24, 27, clone, talkative, *passing)
    with serving(gallery, history=folder / "site.db") as (watching, send):
        send(log)
        wait_until(lambda: sum(watching.status()["bursts"].values()) == log.count(b"\n") - 1)
        yield watching, send


def test_a_spoof_stays_first_and_opens_to_its_reason(page, big_site):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(big_site[0].url)
    (spoof,) = [each for each in big_site[0].status()["alerts"] if each["event"] == "spoof"]
    assert big_site[0].status()["alert_counts"]["stranger"] > 200
    alert = page.locator("#alerts .alert").first
    expect(alert).to_contain_text(f"claims to be {HOSTILE}")
    expect(page.locator(".device").first).to_contain_text(f"{HOSTILE}spoofed")
    alert.locator("summary").click()
    for text in (spoof["reason"], "Jan 2, 2026", "It has stopped", "cfo_hz"):
        expect(alert.locator(".body").get_by_text(text).first).to_be_visible()
    commands = [shlex.split(text) for text in alert.locator("code").all_text_contents()]
    assert commands[1][1::2] == ["remove", "--"] and commands[1][-1] == HOSTILE
    assert page.locator("main img").count() == 0
    assert all(url.startswith(big_site[0].url) for url in requests)


def test_a_device_opens_to_its_carrier_with_the_impostor_beside_it(page, big_site):
    page.goto(big_site[0].url)
    page.locator(".device").first.click()
    own, impostor = (page.locator(f"#carrier g.{kind}") for kind in ("device", "stranger"))
    expect(impostor.first).to_be_visible()
    band = page.locator("#carrier .band").bounding_box()
    heights = [[each.bounding_box()["y"] for each in marks.all()] for marks in (own, impostor)]
    assert len(heights[0]) >= 10
    assert all(band["y"] - 3 <= y <= band["y"] + band["height"] for y in heights[0])
    assert max(heights[1]) < min(heights[0]) - 50
    page.get_by_label("This device alone").check()
    expect(impostor).to_have_count(0)


def test_a_fleet_is_searched_and_sorted_and_holds_still(page, big_site):
    watching, send = big_site
    page.goto(watching.url)
    names = page.locator(".device td:first-child")
    expect(names).to_have_count(300)
    page.get_by_role("button", name="Bursts").click()
    expect(names.first).to_have_text(site.address(250))
    order = names.all_text_contents()
    overtaking = page.locator(".device", has_text=site.address(7)).locator("td")
    overtaking.first.dblclick(position={"x": 40, "y": 18})
    send(rows_only(site.log([7], 29, 36)))
    expect(overtaking.nth(3)).to_have_text(re.compile(r"^(3\d|40)$"))
    assert names.all_text_contents() == order
    assert page.evaluate("getSelection().toString()").strip() == site.address(7)
    page.get_by_role("searchbox").fill("COLD-room")
    expect(names).to_have_text([f"{LONG}1", f"{LONG}2"])
    page.get_by_role("searchbox").fill("unseen")
    expect(names).to_have_count(10)


def test_a_phone_shows_whole_names_beside_their_states(page, big_site):
    page.set_viewport_size(PHONE)
    page.goto(big_site[0].url)
    page.locator("#alerts summary").first.click()
    row = page.locator(".device", has_text=f"{LONG}2")
    row.click()
    expect(page.locator("#carrier circle").first).to_be_visible()
    for part in (row.locator("td").first, row.locator(".badge")):
        expect(part).to_be_in_viewport(ratio=0.99)
    overflowing = "each => each.filter(e => e.scrollWidth > e.clientWidth).length"
    assert page.locator("html, section, .scrolls, .device td").evaluate_all(overflowing) == 0


def test_the_command_on_the_page_closes_an_alert(cli, page, site_gallery, tmp_path):
    with serving(site_gallery, history=tmp_path / "my site.db") as (watching, send):
        send(site.log(range(4), 24, 30, site.uplinks(6.5, 24, 30, posing_as=1)))
        page.goto(watching.url)
        page.locator("#alerts summary").click()
        assert cli(*shlex.split(page.locator("#alerts code").last.inner_text())[1:]).code == 0
        expect(page.locator("#alerts")).to_have_text("None is open.")
        expect(page.locator(".device .spoofed")).to_have_count(0)


def test_a_stall_a_missing_gallery_and_the_end_are_shown(page, own_gallery, air):
    notices = page.locator("#notices")
    with serving(own_gallery, dtype="cf32", stall=0.5) as (watching, send):
        send(air.samples.tobytes() + bytes(2_000_000))
        page.goto(watching.url)
        expect(page.locator("#map circle")).to_have_count(3)
        expect(page.locator("#map .stranger")).to_have_count(1)
        expect(notices).to_contain_text("stalled (no samples for 0.5 s)")
        own_gallery.path.unlink()
        expect(notices).to_contain_text("no such gallery")
    expect(notices).to_contain_text("The source has ended")


@pytest.mark.parametrize("death", [signal.SIGKILL, signal.SIGSTOP])
def test_a_dead_watch_looks_stale(page, gallery, air, death):
    words = ["watch", gallery.path, "-", "--dtype", "cf32", "--serve", "0", "--stall", "600"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL, "stderr": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-m", "radioprint", *words], **pipes) as process:
        try:
            page.goto(next(line for line in process.stderr if b"http" in line).split()[-1].decode())
            process.stdin.write(air.samples.tobytes() + bytes(2_000_000))
            process.stdin.flush()
            row = page.locator(".device").first
            expect(row.locator(".badge")).to_have_text("seen")
            process.send_signal(death)
            expect(page.locator("#notices")).to_contain_text("out of date")
            expect(row.locator(".badge")).to_have_text("no news")
            expect(row.locator(".age")).not_to_have_text(row.locator(".age").inner_text())
            assert page.title().startswith("(stale)")
        finally:
            process.kill()
