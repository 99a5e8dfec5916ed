"""Running rtl_433 on samples, as a process of its own."""

import json
import shutil
import subprocess
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np

from radioprint.dsp.energy import receiver_dc
from radioprint.errors import InputError
from radioprint.signals.claims.matching import Claim, identity_of
from radioprint.signals.front_end import Tuning
from radioprint.text import printable

NAME = "rtl_433"
PAUSE_S = 0.11
"""Longer than any gap within one of its packages."""

_UNREAD = 3 << 16  # samples in the pipe and in two of its blocks, which it may not have looked at
_LONGEST_RUN_S = 4096  # it counts seconds in single precision, so it is started afresh this often


def program() -> str:
    """Where rtl_433 is, or `InputError`."""
    if path := shutil.which(NAME):
        return str(Path(path).absolute())
    raise InputError(
        f"--claims {NAME} needs the program {NAME}, which is not on the PATH; install it, such as "
        "by: apt install rtl-433"
    )


class Rtl433:
    """The claims in consecutive samples, timed in seconds from the first. Close it after use.

    It answers into a file, so that neither side can block the other and no thread is needed.
    """

    def __init__(self, tuning: Tuning) -> None:
        tuned = ["-f", f"{tuning.frequency_hz:.0f}"] if tuning.frequency_hz else []
        # "-c 0" keeps it from reading a configuration file, which could send its output anywhere.
        self._command = [program(), "-c", "0", *tuned, "-s", f"{tuning.sample_rate_hz:.0f}"]
        self._command += ["-Y", "minlevel=-40", "-M", "time:rel", "-F", "json", "-r", "cs16:-"]
        self._rate_hz = tuning.sample_rate_hz
        self._heard = 0
        self._peak = 1e-30
        self.claims: list[Claim] = []
        self._start()

    @property
    def answered_s(self) -> float:
        """Up to when `claims` is complete; for packages that had ended by then."""
        return (self._heard - _UNREAD) / self._rate_hz - PAUSE_S

    def hear(self, iq: np.ndarray) -> None:
        """Take the next samples."""
        if self._heard - self._first > _LONGEST_RUN_S * self._rate_hz:
            self.finish()
            self._start()
        iq = np.nan_to_num(iq, posinf=0, neginf=0) if not np.isfinite(iq.sum()) else iq
        # It knows nothing of DC, and goes by full scale, which a float recording need not have.
        values = np.where(iq == 0, iq, iq - receiver_dc(iq)).view(np.float32)
        self._peak = max(self._peak, float(np.abs(values).max(initial=0)))
        self._send((values * np.float32(32000 / self._peak)).astype("<i2").tobytes())
        self._heard += len(iq)
        self.read_on()

    def finish(self) -> None:
        """Wait for the last answers."""
        self._send(bytes(4 * int(PAUSE_S * self._rate_hz)))  # ends a package that is under way
        self._end_input()
        if self._process.wait():
            raise self._death()
        self.read_on()
        self.close()

    def close(self) -> None:
        """Stop the program, whatever it was doing."""
        self._process.kill()
        self._end_input()
        self._process.wait()
        self._answers.close()
        self._folder.cleanup()

    def _start(self) -> None:
        self._first = self._heard
        self._folder = tempfile.TemporaryDirectory()
        answers, self._complaints = (Path(self._folder.name, name) for name in ("out", "err"))
        with answers.open("wb") as out, self._complaints.open("wb") as err:
            try:
                # In a session of its own, Ctrl-C reaches only us, and we end it in good order.
                self._process = subprocess.Popen(
                    self._command,
                    stdin=subprocess.PIPE,
                    stdout=out,
                    stderr=err,
                    cwd=self._folder.name,
                    start_new_session=True,
                )
            except OSError as error:
                raise InputError(f"cannot run {self._command[0]}: {error.strerror}") from None
        self._answers, self._partial = answers.open("rb"), b""

    def _send(self, data: bytes) -> None:
        assert self._process.stdin
        try:
            self._process.stdin.write(data)
            self._process.stdin.flush()
        except OSError:
            raise self._death() from None
        if self._process.poll() is not None:
            raise self._death()

    def _end_input(self) -> None:
        assert self._process.stdin
        with suppress(OSError):
            self._process.stdin.close()

    def read_on(self) -> None:
        """Add its latest answers to `claims`."""
        if self._answers.closed:
            return
        *lines, self._partial = (self._partial + self._answers.read()).split(b"\n")
        for line in lines:
            with suppress(ValueError, KeyError, AttributeError):  # its notes are no records
                record = json.loads(line)
                if identity := identity_of(record):
                    time = self._first / self._rate_hz + float(record["time"].strip("@s"))
                    self.claims.append(Claim(time, identity, changing=True))
        if lines:
            self.claims.sort(key=lambda claim: claim.time)

    def _death(self) -> InputError:
        self._end_input()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(1)
        said = self._complaints.read_text(errors="replace").strip().rpartition("\n")[2]
        status = self._process.returncode
        self.close()
        return InputError(
            printable(f"{NAME} stopped early with status {status}, saying: {said or 'nothing'}")
        )
