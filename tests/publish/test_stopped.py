import os
import signal

from skillkeeper.git.repository import Repository
from skillkeeper.state.spend import usd_this_month
from skillkeeper.state.store import State


def test_a_stopped_run_pushes_its_spend(hosted, cli, server, world, tmp_path):
    once = iter([True])

    def script(request):
        if len(server.requests) >= 2 and next(once, False):
            os.kill(os.getpid(), signal.SIGTERM)
        return world(request)

    server.script = script
    assert cli("evolve", "--pr").status == 130

    here, elsewhere = (each.path for each in (hosted.repo, hosted.clone(tmp_path / "elsewhere")))
    spent, seen = (usd_this_month(State(Repository(path), "origin")) for path in (here, elsewhere))
    assert seen == spent > 0
