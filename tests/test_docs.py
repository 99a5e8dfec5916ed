"""The manual's examples run, its commands parse and its links lead somewhere."""

import re
import shlex
from pathlib import Path

import pytest
import typer

from radioprint.cli import build_app

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def blocks(page, language=r"\w*"):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.M | re.S)
    return [body for kind, body in found if re.fullmatch(language, kind)]


def commands(page, language=r"\w*"):
    text = "\n".join(blocks(page, language)).replace("\\\n", " ")
    lines = re.findall(r"(?:^|\| )radioprint (.*)", text, re.M)
    return [shlex.split(re.split(r" [|>&]", line)[0], comments=True) for line in lines]


@pytest.mark.parametrize("page", ["README.md", "docs/guide.md"])
def test_the_shell_examples_run(page, cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    examples = commands(ROOT / page, "sh")
    assert len(examples) >= 3
    for arguments in examples:
        result = cli(*arguments)
        assert result.code == 0, (arguments, result.err)


def test_the_python_examples_run(tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    exec("\n".join(blocks(ROOT / "docs" / "python.md", "python")), {})
    assert '"nearest"' in capfd.readouterr().out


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
