import subprocess
import sys
from pathlib import Path

import pytest
from distributed import Client, LocalCluster
from saboteurs import Unplugged

import workbench as wb
from workbench.trial.cluster import ClusterPool

TRIED = ["path", "trial", "schedule", "status", "cycles"]


@pytest.fixture(scope="module")
def cluster(tmp_path_factory):
    """A real scheduler and two worker processes, of which the first holds this machine's processor."""
    with (
        LocalCluster(n_workers=0, host="127.0.0.1", dashboard_address=None, processes=True) as scheduler,
        Client(scheduler, set_as_default=False) as client,
    ):
        command = [sys.executable, "-m", "distributed.cli.dask_worker", scheduler.scheduler_address]
        command += ["--no-nanny", "--nthreads=1", "--host=127.0.0.1", "--no-dashboard"]
        command += [f"--local-directory={tmp_path_factory.mktemp('dask')}"]
        workers = [
            subprocess.Popen(command + more, stderr=subprocess.DEVNULL, cwd=Path(__file__).parent)
            for more in (["--resources=host=1"], [])
        ]
        try:
            client.wait_for_workers(2, 60)
            yield client, workers
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_worker_killed_in_mid_run_loses_no_trial(cluster, product, tuned):
    client, workers = cluster
    study = wb.tune(product(), "hexagon-v66", 6, cluster=client.scheduler.address, on_row=lambda _: workers[1].kill())
    assert workers[1].wait(60) == -9
    assert study.df[TRIED].to_csv(index=False) == tuned.trials("hexagon-v66")[TRIED].to_csv(index=False)


def test_a_device_is_timed_by_the_worker_that_holds_it(cluster, product):
    client, _ = cluster
    assert wb.tune(product(), "host", 1, cluster=client, baselines=False).best().seconds > 0
    assert client.status == "running"


def test_an_error_on_a_worker_stops_the_run_with_its_message(cluster, product):
    with pytest.raises(wb.WorkbenchError, match="unplugged"):
        wb.tune(product(), "hexagon-v66", 1, cluster=cluster[0].scheduler.address, runner=Unplugged())


def test_a_device_that_no_worker_holds_is_refused(cluster):
    with ClusterPool(cluster[0]) as pool, pytest.raises(wb.WorkbenchError, match='--resources "ssh://board=1"'):
        pool.submit(print, device="ssh://board")
