"""Compiled loops in real processes: with a cache, with a stale one, and with none."""

import os
import subprocess
import sys

import pytest

CALLER = """
from radioprint.dsp.compiled import compiled
from callee import constant
@compiled
def doubled():
    return 2 * constant()
print(doubled(), len(doubled.stats.cache_hits))
"""
CALLEE = """
from radioprint.dsp.compiled import compiled
@compiled
def constant():
    return {}
"""


@pytest.fixture
def run(tmp_path):
    (tmp_path / "caller.py").write_text(CALLER)

    def with_constant(constant, **variables):
        (tmp_path / "callee.py").write_text(CALLEE.format(constant))
        command = [sys.executable, "-B", tmp_path / "caller.py"]
        return subprocess.check_output(command, env=os.environ | variables, text=True).split()

    return with_constant


def test_a_later_process_uses_the_cache_until_a_called_function_changes(run):
    assert [run(1), run(1), run(2)] == [["2", "0"], ["2", "1"], ["4", "0"]]


def test_loops_run_where_no_cache_folder_can_be_made(run, tmp_path):
    # A file in the folder's place stops root too, which permissions would not.
    blocked = tmp_path / "__pycache__"
    blocked.touch()
    folders = dict.fromkeys(["HOME", "XDG_CACHE_HOME", "NUMBA_CACHE_DIR"], str(blocked))
    assert run(1, **folders) == ["2", "0"]
    assert not list(tmp_path.rglob("*.nbi"))


def test_loading_every_signal_imports_no_numba():
    script = (
        "import sys, radioprint.signals as signals;"
        "print(len(list(signals.installed())) > 3, 'numba' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "True False\n"
