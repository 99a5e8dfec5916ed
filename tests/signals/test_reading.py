import logging
import tracemalloc
from dataclasses import dataclass, replace

import numpy as np
import pytest

from radioprint import extract, read
from radioprint.errors import InputError
from radioprint.recordings import Annotation, Recording
from radioprint.signals import Bursts, Scanner, Tuning, choose_front_end, read_bursts
from radioprint.signals.lora import LoRa
from radioprint.signals.pipeline.screening import FLAT, LONGEST_BURST, NOT_FINITE, clipped_share
from radioprint.signals.raw import Raw
from radioprint.simulate.impairments import white_noise
from radioprint.table import text_column

RATE_HZ = 1e6
RAW = Raw(RATE_HZ, None)


def noise(*shape, seed=0):
    return white_noise(shape, np.random.default_rng(seed))


def air(starts, samples=100_000):
    iq = 0.03 * noise(samples)
    for start in starts:
        iq[start : start + 1000] += np.exp(2j * np.pi * np.random.default_rng(start).random(1000))
    return iq


def measured(*recordings, front_end=RAW, **options):
    return Bursts.join([front_end.unusable(0), *read_bursts(recordings, front_end, **options)])


@dataclass(frozen=True)
class Decoding(Raw):
    def measure(self, cuts, tuning):
        return replace(super().measure(cuts, tuning), claimed=text_column(len(cuts), "ABCDEF"))


@dataclass
class Endless:
    """Noise with one burst every 50,000 samples, made as it is read."""

    shape: tuple
    period = air([20_000], 50_000)

    def __getitem__(self, index):
        return self.period.take(np.arange(*index.indices(self.shape[0])), mode="wrap")


def test_rows_come_in_order_across_batches():
    rows = noise(5000, 256)
    batches = list(read_bursts([Recording(rows, first_index=10)], RAW))
    bursts = Bursts.join(batches)
    assert len(batches) > 1
    assert bursts.start.tolist() == list(range(10, 5010))
    assert np.array_equal(np.sign(bursts.residual[:, 0]), np.sign(rows.real))


def test_small_files_of_uneven_length_share_one_call():
    calls = []

    class Counting(Raw):
        def measure(self, cuts, tuning):
            calls.append(len(cuts))
            return super().measure(cuts, tuning)

    files = [Recording(noise(300 + n, seed=n), file=f"fob/{n}.cf32") for n in range(200)]
    bursts = measured(*files, front_end=Counting(RATE_HZ, None))
    assert calls == [200]
    assert bursts.origin.file.tolist() == [each.file for each in files]
    assert set(bursts.origin.capture) == {"fob"}


def test_mixed_input_stays_in_order():
    recordings = [
        Recording(noise(2, 256), file="a"),
        Recording(air([5000, 9000]), file="b"),
        Recording(noise(300), file="c", sample_rate_hz=2 * RATE_HZ),
        Recording(noise(1, 256), file="d"),
    ]
    assert measured(*recordings).origin.file.tolist() == list("aabbcd")


@pytest.mark.parametrize(
    ("samples", "stated", "capture"),
    [
        (noise(5, 256), None, "day/x.cf32"),
        (air([5000, 9000]), None, "day/x.cf32"),
        (air([5000]), None, "day"),
        (noise(1, 256), None, "day"),
        (noise(1, 256), "morning", "morning"),
    ],
)
def test_a_capture_is_a_file_of_many_bursts_or_a_folder_of_single_ones(samples, stated, capture):
    bursts = measured(Recording(samples, file="day/x.cf32", capture=stated))
    assert set(bursts.origin.capture) == {capture}


def test_single_bursts_in_the_working_folder_are_one_capture():
    bursts = measured(*(Recording(noise(256, seed=n), file=f"{n}.cf32") for n in range(3)))
    assert bursts.origin.capture.tolist() == ["."] * 3


@pytest.mark.parametrize(
    ("marked", "own", "folder", "label"),
    [
        ("m", "o", "f", "m"),
        (None, "o", "f", "o"),
        (None, None, "f", "f"),
        (None, None, None, "ABCDEF"),
    ],
)
def test_label_order(marked, own, folder, label):
    annotations = (Annotation(5000, 1000, marked),)
    recording = Recording(air([5000]), annotations=annotations, label=own, folder_label=folder)
    assert measured(recording, front_end=Decoding(RATE_HZ, None)).origin.label.tolist() == [label]


def test_start_and_time_count_from_the_head_of_the_file():
    bursts = measured(Recording(air([5000, 70_000]), start_time=100.0, first_index=1_000_000))
    np.testing.assert_allclose(bursts.start, [1_005_000, 1_070_000], atol=2)
    np.testing.assert_allclose(bursts.origin.time, [100.005, 100.07], atol=3e-6)
    assert np.isnan(measured(Recording(air([5000]))).origin.time).all()


def test_only_annotated_bursts_are_measured():
    marks = (Annotation(9000, 1000, "b"), Annotation(5000, 900, "a"), Annotation(99_900, 500))
    bursts = measured(Recording(air([5000, 9000, 40_000]), annotations=marks), with_samples=True)
    assert bursts.start.tolist() == [5000, 9000, 99_900]
    assert list(map(len, bursts.origin.samples)) == [900, 1000, 100]


def test_a_long_annotation_is_searched_and_lends_its_label():
    marks = (Annotation(0, 30_000, "a"), Annotation(30_000, 70_000, "b"))
    bursts = measured(Recording(air([5000, 9000, 40_000]), annotations=marks))
    assert bursts.origin.label.tolist() == ["a", "a", "b"]
    np.testing.assert_allclose(bursts.start, [5000, 9000, 40_000], atol=2)


def test_a_long_annotation_lends_its_label_to_the_bursts_marked_within_it():
    marks = (Annotation(0, 100_000, "a"), Annotation(5000, 1000), Annotation(9000, 1000, "b"))
    assert measured(Recording(air([5000, 9000]), annotations=marks)).origin.label.tolist() == [
        "a",
        "b",
    ]


@pytest.mark.parametrize("shape", [(-1, 1), (1, -1)])
def test_a_lone_column_or_long_row_is_a_recording(shape):
    assert len(measured(Recording(air([5000, 9000]).reshape(shape)))) == 2


def test_bad_rows_are_skipped_with_a_reason():
    rows = noise(5, 256)
    rows[1], rows[2, 7], rows[3, 0] = 0, np.nan, np.inf
    assert measured(Recording(rows)).skipped.tolist() == [None, FLAT, NOT_FINITE, NOT_FINITE, None]


def test_a_dead_small_file_among_sound_ones_is_skipped():
    bursts = measured(Recording(noise(300), "a"), Recording(np.zeros(300, np.complex64), "b"))
    assert bursts.skipped.tolist() == [None, FLAT]


@pytest.mark.parametrize("chunk", [997, 1 << 20])
def test_a_damaged_stretch_is_one_skipped_burst(chunk):
    iq = air([5000, 9000, 190_000], 200_000)
    iq[9500:9600], iq[60_000:140_000:50] = np.nan, np.inf
    scanner = Scanner(RAW, Tuning(RATE_HZ))
    parts = [scanner.feed(iq[first : first + chunk]) for first in range(0, len(iq), chunk)]
    bursts = Bursts.join([*parts, scanner.finish()])
    assert bursts.start[~bursts.usable].tolist() == [9500, 60_000]
    assert np.all(np.diff(bursts.start) > 0)
    assert {5000, 190_000} <= set(np.round(bursts.start[bursts.usable], -1))


@pytest.mark.parametrize(
    ("value", "cause"), [(0, "zero"), (np.nan, "NaN"), (0.004 + 0.004j, "equal")]
)
@pytest.mark.parametrize("shape", [(100_000,), (10, 256)])
def test_a_dead_recording_is_an_error_that_names_it(value, cause, shape):
    dead = Recording(np.full(shape, value, np.complex64), file="dead.cf32")
    with pytest.raises(InputError, match=f"dead.cf32.*{cause}"):
        next(read_bursts([Recording(noise(3, 256)), dead], RAW))
    with pytest.raises(InputError, match=f"dead.cf32.*{cause}"):
        choose_front_end("raw", [dead])


def test_rows_past_the_limit_are_refused_unread():
    with pytest.raises(InputError, match="past the limit"):
        measured(Recording(Endless((2, LONGEST_BURST + 1))))


def test_too_little_bandwidth_names_both_rates():
    with pytest.raises(InputError, match=r"slow.cu8: 250 kS/s .* 1 MS/s"):
        measured(Recording(noise(3, 256), file="slow.cu8", sample_rate_hz=250e3))


def test_a_front_ends_error_gets_the_files_name():
    class Refusing(Raw):
        def measure(self, cuts, tuning):
            raise InputError("no good")

    with pytest.raises(InputError, match=r"^x\.npy: no good"):
        measured(Recording(noise(3, 256), file="x.npy"), front_end=Refusing(RATE_HZ, None))


def test_no_bursts_is_one_note_of_what_was_assumed(caplog):
    with caplog.at_level(logging.INFO, "radioprint"):
        assert not len(measured(Recording(noise(100_000), file="x.cu8", sample_type="cu8")))
    *_, note = caplog.messages
    assert all(part in note for part in ("x.cu8", "raw", "1 MS/s", "type cu8"))


@pytest.mark.parametrize(("sound_rows", "notes"), [(0, 1), (1, 0)])
def test_the_note_also_follows_bursts_that_are_all_skipped(caplog, sound_rows, notes):
    recordings = [Recording(noise(3, 8)), *[Recording(noise(1, 256))] * sound_rows]
    with caplog.at_level(logging.INFO, "radioprint"):
        assert measured(*recordings).usable.sum() == sound_rows
    assert sum("at 1 MS/s" in message for message in caplog.messages) == notes


def test_an_absurd_rate_is_refused_before_cuts_are_padded_to_it():
    cuts = Recording(noise(5000), sample_rate_hz=1e30, annotations=(Annotation(0, 1024),))
    with pytest.raises(InputError, match="check --rate"):
        measured(cuts, front_end=LoRa(RATE_HZ, None))


@pytest.mark.parametrize(("limit", "warnings"), [(0.5, 1), (3.0, 0)])
def test_heavy_clipping_is_one_warning_a_file(caplog, limit, warnings):
    rows = np.clip(noise(5000, 256).view(np.float32), -limit, limit).view(np.complex64)
    measured(Recording(rows, file="loud.cs8"))
    assert sum("loud.cs8 is heavily clipped" in message for message in caplog.messages) == warnings


def test_faint_noise_of_few_levels_is_not_clipping(caplog):
    measured(Recording((np.floor(0.4 * noise(50, 256).view(np.float32)) + 0.5).view(np.complex64)))
    assert "clipped" not in caplog.text


def in_8_bits(iq):
    values = np.rint(iq.astype(np.complex64).view(np.float32) * 128 - 0.5).clip(-128, 127)
    return ((values + 0.5) / 128).view(np.complex64)


@pytest.mark.parametrize("scale", [1, 1 / 16, 128])
@pytest.mark.parametrize(
    ("amplitude", "dc", "least", "most"),
    [(0.05, 0.04, 0, 0), (0.02, 0.9, 0, 0), (0.9, 0, 0, 0), (2, 0, 0.6, 0.9), (500, 0, 0.95, 1)],
)
def test_only_a_rail_counts_as_clipping(scale, amplitude, dc, least, most):
    time = np.arange(6000)
    burst = amplitude * np.exp(0.37j * time) * (time > 3000)
    share = clipped_share(scale * in_8_bits(burst + dc + 0.003 * noise(6000)))
    assert least <= share <= most


def test_many_clipped_files_are_one_warning(caplog):
    measured(*(Recording(in_8_bits(9 * noise(4, 256)), file=f"{n}.cu8") for n in range(9)))
    assert caplog.text.count("clipped") == 1


def test_a_rate_taken_from_the_gallery_is_noted(caplog):
    caplog.set_level("INFO")
    measured(Recording(noise(4, 256), sample_rate_hz=RATE_HZ))
    assert not caplog.messages
    measured(Recording(noise(4, 256), file="x.npy"))
    assert "x.npy: taking the gallery's 1 MS/s" in caplog.text


def test_annotations_that_mark_no_burst_do_not_stop_the_search():
    marked = Recording(air([5000, 9000]), annotations=(Annotation(100, 4, "gain"),))
    assert measured(marked).origin.label.tolist() == [None, None]


def test_extracted_bursts_keep_their_times(tmp_path):
    recording = Recording(air([5000, 70_000]), sample_rate_hz=RATE_HZ, start_time=1e9)
    extract(recording, tmp_path, signal="raw")
    origin = measured(*read(tmp_path)).origin
    np.testing.assert_allclose(origin.time - 1e9, [0.005, 0.07], atol=1e-5)
    np.testing.assert_allclose(np.diff(origin.elapsed_s), 0.065, atol=1e-5)


def test_memory_does_not_grow_with_the_recording():
    peaks = []
    for samples in (8_000_000, 32_000_000):
        tracemalloc.start()
        found = sum(map(len, read_bursts([Recording(Endless((samples,)))], RAW)))
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        assert found == samples // 50_000
    assert peaks[1] < 1.5 * peaks[0] < 150e6


def test_an_absent_rate_is_an_error_for_a_signal_that_needs_one():
    with pytest.raises(InputError, match=r"x\.npy: .*--rate"):
        choose_front_end("generic", [Recording(noise(3, 256), file="x.npy")])


def test_options_reach_the_signal_that_has_them():
    recordings = [Recording(noise(3, 2048), sample_rate_hz=250e3)]
    lora = choose_front_end("lora", recordings, sf=8, bandwidth="125k")
    assert (lora.sf, lora.bandwidth_hz) == (8, 125e3)
    assert choose_front_end("raw", recordings, sf=None).sample_rate_hz == 250e3
    with pytest.raises(InputError, match="--sf does not apply to the signal raw"):
        choose_front_end("raw", recordings, sf=7)
