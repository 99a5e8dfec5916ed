from dataclasses import replace

import numpy as np
import pytest
from logs import verdicts_of

from radioprint import InputError
from radioprint.dsp import mix_down
from radioprint.signals import Bursts

ONE_PPM_HZ = 868.1


def shifted(recordings, hertz):
    return [
        replace(
            each,
            samples=mix_down(each.samples, -hertz, each.sample_rate_hz),
            label=None,
            file=f"{n}",
        )
        for n, each in enumerate(recordings)
    ]


def test_a_shifted_fleet_is_pointed_out(lora_gallery, lora_later, caplog):
    lora_gallery.identify(lora_later)
    assert "shifted together" not in caplog.text
    lora_gallery.identify(shifted(lora_later, ONE_PPM_HZ))
    assert "devices heard have shifted together by +8" in caplog.text


@pytest.mark.parametrize("ppm", [-1, 2, 5])
def test_a_reference_cancels_the_receivers_clock(lora_gallery, lora_later, ppm):
    expected = np.repeat([*(each.label for each in lora_later[:6]), None, None], 20)
    later = shifted(lora_later, ppm * ONE_PPM_HZ)
    unaided = lora_gallery.identify(later).device
    assert np.mean(unaided == expected) < 0.9
    assert np.mean(unaided.astype(bool) & (unaided != expected)) <= 0.02
    assert np.mean(lora_gallery.identify(later, reference="lora-004").device == expected) >= 0.98


def test_a_reference_that_is_not_on_the_air_is_refused(lora_gallery, lora_later):
    with pytest.raises(InputError, match="reference 'lora-004' is not heard"):
        lora_gallery.identify(shifted(lora_later[:4], ONE_PPM_HZ), reference="lora-004")


def test_a_further_capture_can_be_enrolled_through_a_reference(lora_gallery, lora_later):
    later = [
        replace(new, label=old.label)
        for new, old in zip(shifted(lora_later, -ONE_PPM_HZ), lora_later[:6], strict=False)
    ]
    with pytest.raises(InputError, match="--reference"):
        lora_gallery.enroll(later)
    assert len(lora_gallery.enroll(later, reference="lora-000").added) == 6


def test_a_live_stream_is_corrected_once_the_reference_is_heard(lora_gallery, lora_later):
    bursts = Bursts.join(list(lora_gallery.measure(shifted(lora_later[:6], ONE_PPM_HZ))))
    batches = [bursts[n : n + 5] for n in range(0, len(bursts), 5)]
    verdicts = verdicts_of(lora_gallery, batches, reference="lora-000")
    truth = np.repeat([each.label for each in lora_later[:6]], 20)
    assert np.mean(verdicts.device == truth) >= 0.9


@pytest.mark.parametrize("sender", [0, 7])
def test_a_lone_sender_does_not_become_the_reference(lora_gallery, lora_later, sender):
    with pytest.raises(InputError, match="reference 'lora-004' is not heard"):
        lora_gallery.identify(lora_later[sender].samples, reference="lora-004")
