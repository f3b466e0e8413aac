"""Starts MPI jobs whose ranks may differ in their settings, and reads back each rank's report."""

import json
import shutil
import sysconfig
import tempfile
from dataclasses import replace
from pathlib import Path

import harness

LIBRARIES = Path(f"/usr/lib/{sysconfig.get_config_var('MULTIARCH')}")
LAUNCHERS = {"openmpi": shutil.which("mpirun.openmpi") or "mpirun", "mpich": "mpiexec.mpich"}
FORCED = {"ULMS_DEVICES": "sim:1", "ULMS_OFFLOAD": "always"}
NO_PRELOAD = {"LD_PRELOAD": ""}
# The program's own local calls are not what is tested.
LOCAL_ROUTINES = "s*,d*,c*,z*"
# Runs the launcher's helper for another host on this one.
LOCAL_SHELL = '#!/bin/sh\nexport TMPDIR="$(dirname "$0")/$1"\nmkdir -p "$TMPDIR"\nshift\nexec sh -c "$*"\n'


def require(mpi):
    if not shutil.which(LAUNCHERS[mpi]):
        harness.skip(f"no {LAUNCHERS[mpi]}")


def launcher(mpi, folder, ranks, two_hosts, bound):
    hosts = f"127.0.0.2:{ranks // 2},127.0.0.3:{ranks // 2}"
    if mpi == "mpich":
        return [
            LAUNCHERS[mpi],
            *(["-launcher", "fork", "-hosts", hosts, "-iface", "lo"] if two_hosts else []),
        ]
    words = [LAUNCHERS[mpi], "--allow-run-as-root", "--oversubscribe", "--mca", "pml", "ob1"]
    words += [
        "--bind-to",
        "hwthread:overload-allowed" if bound else "none",
        "--mca",
        "mpi_yield_when_idle",
        "1",
    ]
    if not two_hosts:
        return [*words, "--mca", "btl", "self,vader"]
    shell = folder / "shell"
    shell.write_text(LOCAL_SHELL)
    shell.chmod(0o755)
    return [
        *(*words, "--host", hosts),
        *(
            "--mca",
            "plm_rsh_agent",
            shell,
            "--mca",
            "btl",
            "self,tcp",
            "--mca",
            "if_base_do_not_resolve",
            "1",
        ),
        *("--mca", "btl_tcp_if_include", "lo", "--mca", "oob_tcp_if_include", "lo"),
    ]


def launch(command, ranks, mpi="openmpi", two_hosts=False, bound=False, cwd=None, timeout=90):
    """`ranks` has each rank's variables. Returns a harness.Run for each, with the whole job's output."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        words = ["timeout", "--kill-after=5", timeout, *launcher(mpi, folder, len(ranks), two_hosts, bound)]
        for rank, own in enumerate(ranks):
            variables = {
                "LD_PRELOAD": harness.build_dir() / "libulms.so",
                "ULMS_REPORT": folder / f"rank-{rank}" / "report.json",
                "ULMS_SKIP": LOCAL_ROUTINES,
                "OPENBLAS_NUM_THREADS": 1,
                "OMP_NUM_THREADS": 1,
                **own,
            }
            variables["ULMS_REPORT"].parent.mkdir()
            words += [":"] * (rank > 0) + [
                "-np",
                1,
                "env",
                *(f"{k}={v}" for k, v in variables.items()),
                *command,
            ]
        # Launchers that start together race to make one folder for their files.
        job = harness.run(
            words, env={"TMPDIR": folder}, preload=False, cwd=cwd, stdin="", timeout=timeout + 10
        )
        paths = [next(folder.glob(f"rank-{rank}/*.json"), None) for rank in range(len(ranks))]
        return [replace(job, report=json.loads(path.read_text()) if path else {}) for path in paths]
