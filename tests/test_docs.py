"""The manual's examples run, its commands parse and its links lead somewhere."""

import re
import shlex
from itertools import chain
from pathlib import Path

import pytest
import typer

from radioprint.cli import build_app

ROOT = Path(__file__).parents[1]
README, GUIDE = ROOT / "README.md", ROOT / "docs" / "guide.md"
PAGES = [README, ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language=r"\w*"):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S)
    return [body for kind, body in found if re.fullmatch(language, kind)]


def commands(page, language=r"\w*"):
    text = "\n".join(blocks(page, language)).replace("\\\n", " ")
    lines = re.findall(r"(?:^|[|$] )radioprint (.*)", text, re.M)
    return [shlex.split(re.split(r" [|>&]", line)[0], comments=True) for line in lines]


def test_the_readmes_real_run_gives_the_verdicts_shown(real_data, cli, tmp_path, monkeypatch):
    def verdicts(table):
        return re.findall(r"^(esp32.) +(esp32.) .* (ok|SPOOFED) ", table, re.M)

    monkeypatch.chdir(tmp_path)
    for folder in ("wired", "air"):
        Path(folder).symlink_to(real_data / "lora-heltec" / folder)
    for arguments in commands(README, "console"):
        expanded = [sorted(Path().glob(word)) or [word] for word in arguments]
        result = cli(*chain.from_iterable(expanded))
        assert result.code == 0, (arguments, result.err)
    assert "SPOOFED" in result.out
    assert verdicts(result.out) == verdicts(README.read_text())


def test_the_guide_runs_and_catches_its_spoofer(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = ""
    for arguments in commands(GUIDE, "sh"):
        result = cli(*arguments)
        assert result.code == 0, (arguments, result.err)
        printed += result.out
    (shown,) = re.findall(r"^ALERT spoof: stranger-\d+ (.*) \(", GUIDE.read_text(), re.M)
    assert re.findall(r"^ALERT spoof: stranger-\d+ (.*?) \(", printed, re.M) == [shown]


def test_the_python_examples_run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(ROOT / "docs" / "python.md", "python")), {})
    assert '"nearest"' in capfd.readouterr().out


def test_the_readme_lists_every_page():
    linked = {ROOT / path for path in re.findall(r"\]\(([^)#]+\.md)", README.read_text())}
    assert linked == set(PAGES) - {README}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_option_shown_exists(page):
    for arguments in commands(page):
        command = typer.main.get_command(build_app())
        while hasattr(command, "commands"):
            command = command.commands[arguments.pop(0)]
        known = {name for each in command.params for name in (*each.opts, *each.secondary_opts)}
        assert {word for word in arguments if word.startswith("--")} <= known | {"--help"}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_link_leads_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]
