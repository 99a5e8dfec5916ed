import getpass
import json
import signal

import pytest
import trustme
from live.mocks import LOOPBACK, closed_port, free_port, mosquitto, subscription, wait_until

from radioprint.errors import InputError
from radioprint.live.sinks import mqtt
from radioprint.live.sinks.mqtt import Publisher


def verdicts(count, device="gate"):
    return [
        {"start": start, "device": device, "score": 4.5, "time": None} for start in range(count)
    ]


def payloads(messages, topic):
    return [payload for each, payload in messages if each == topic]


def test_everything_reaches_the_broker_in_order(tmp_path):
    port = free_port()
    with mosquitto(tmp_path, port), subscription(port) as messages:
        publisher = Publisher(f"mqtt://{LOOPBACK}:{port}/site/roof")
        publisher.start()
        publisher.publish_verdicts(verdicts(300) + verdicts(1, None))
        publisher.publish_alert({"event": "stranger"})
        publisher.close()
        wait_until(lambda: b"offline" in payloads(messages, "site/roof/availability"))
    events = [json.loads(payload) for payload in payloads(messages, "site/roof/events")]
    assert events == verdicts(300) + verdicts(1, None)
    assert payloads(messages, "site/roof/alerts") == [b'{"event":"stranger"}']
    assert payloads(messages, "site/roof/devices/gate/score")[0] == b"4.5"
    assert payloads(messages, "site/roof/availability") == [b"online", b"offline"]


def test_a_device_name_stays_one_topic_level(tmp_path):
    port = free_port()
    with mosquitto(tmp_path, port), subscription(port, "radioprint/devices/+/score") as messages:
        publisher = Publisher(f"{LOOPBACK}:{port}")
        publisher.start()
        publisher.publish_verdicts(verdicts(1, "../#/+\x00"))
        publisher.close()
        wait_until(lambda: messages)
    assert publisher.status()["dropped"] == 0


def test_a_frozen_broker_costs_verdicts_but_no_alert_and_no_wait(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(mqtt, "_QUEUED_VERDICTS", 50)
    port = free_port()
    with mosquitto(tmp_path, port) as broker, subscription(port) as messages:
        publisher = Publisher(f"{LOOPBACK}:{port}")
        publisher.start()
        wait_until(lambda: messages)
        broker.send_signal(signal.SIGSTOP)
        publisher.publish_verdicts(verdicts(500, None))
        publisher.publish_alert({"event": "spoof"})
        assert (publisher.status()["queued"], publisher.status()["dropped"]) == (51, 450)
        broker.send_signal(signal.SIGCONT)
        wait_until(lambda: payloads(messages, "radioprint/alerts"))
        publisher.close()
    assert "450 messages did not reach" in caplog.text


def test_an_alert_waits_for_a_broker_that_starts_late(tmp_path, caplog):
    with closed_port() as port:
        publisher = Publisher(f"{LOOPBACK}:{port}")
        publisher.start()
        publisher.publish_alert({"event": "spoof"})
        wait_until(lambda: "cannot be reached" in caplog.text)
    assert publisher.status()["queued"] == 1
    with mosquitto(tmp_path, port):
        wait_until(lambda: publisher.status()["connected"] and not publisher.status()["queued"])
        publisher.close()
    assert "did not reach" not in caplog.text


def test_a_refused_login_is_reported_without_the_password(tmp_path, caplog):
    port = free_port()
    with mosquitto(tmp_path, port, "allow_anonymous false"):
        publisher = Publisher(f"mqtt://guard:open%20sesame@{LOOPBACK}:{port}")
        publisher.start()
        wait_until(lambda: "refused the connection" in caplog.text)
        publisher.close()
    assert "sesame" not in caplog.text + str(publisher.status())


def test_a_private_ca_is_named_as_the_cause_and_can_be_trusted(tmp_path, caplog):
    authority, port = trustme.CA(), free_port()
    ca, own = tmp_path / "ca.pem", tmp_path / "broker.pem"
    authority.cert_pem.write_to_path(ca)
    authority.issue_cert(LOOPBACK).private_key_and_cert_chain_pem.write_to_path(own)
    settings = f"allow_anonymous true\nuser {getpass.getuser()}\ncertfile {own}\nkeyfile {own}"
    with mosquitto(tmp_path, port, settings):
        doubting, trusting = (Publisher(f"mqtts://{LOOPBACK}:{port}", each) for each in (None, ca))
        doubting.start()
        trusting.start()
        wait_until(lambda: "--mqtt-ca" in caplog.text and trusting.status()["connected"])
        doubting.close()
        trusting.close()
    assert "certificate is not accepted" in caplog.text
    assert "cannot be reached" not in caplog.text
    with pytest.raises(InputError, match="no PEM certificate"):
        Publisher(f"mqtts://{LOOPBACK}:{port}", tmp_path / "mosquitto.conf")
    with pytest.raises(InputError, match="mqtts://"):
        Publisher(f"mqtt://{LOOPBACK}:{port}", ca)


@pytest.mark.parametrize("form", ["ftp://{}:0", "mqtt://a:sesame@{}:x", "{}:0/a/#", "mqtt://"])
def test_a_bad_address_is_refused(form):
    with pytest.raises(InputError, match="mqtt://") as refusal:
        Publisher(form.format(LOOPBACK))
    assert "sesame" not in str(refusal.value)
