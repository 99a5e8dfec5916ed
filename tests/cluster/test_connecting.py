import socket

import pytest

from radioprint.errors import InputError
from radioprint.studies.job import Job
from radioprint.studies.runner import Runner

tasks = pytest.importorskip("radioprint.cluster.tasks")
pytestmark = pytest.mark.xdist_group("ray")


def test_an_address_with_no_cluster_is_refused_at_once():
    with socket.socket() as unanswered:
        unanswered.bind(("127.0.0.1", 0))
        for address in (f"127.0.0.1:{unanswered.getsockname()[1]}", "no-port"):
            with pytest.raises(InputError, match="HOST:PORT"), tasks.connected(address):
                pass


def test_local_starts_a_cluster_on_loopback_and_ends_it(tmp_path):
    def where():
        import ray

        return {"address": ray.util.get_node_ip_address()}

    (result,) = Runner(tmp_path, ray="local", device="cpu").run([Job("where", where, {})])
    assert result["address"] == "127.0.0.1"
    assert not tasks.ray.is_initialized()
