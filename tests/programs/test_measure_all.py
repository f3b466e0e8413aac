"""The whole benchmark on the simulated device: it resumes, fills every table, and spares docs/."""

import json
import re
import shutil
import tempfile
from pathlib import Path
from xml.etree import ElementTree

import harness
from common import ROOT

PYTHON = harness.python_with("numpy", "scipy", "sklearn", "torch", "matplotlib")
# Threads only slow such tiny calls, and compiling PyTorch anew in each process would take most of the time.
QUICK = {
    "OMP_NUM_THREADS": 1,
    "PYTHONDONTWRITEBYTECODE": "",
    "PYTHONPYCACHEPREFIX": harness.build_dir() / "pycache",
}


def script(name, *arguments):
    # A script that heeded ULMS_SKIP would offload nothing.
    command = [PYTHON, ROOT / "tests/bench" / name, *arguments]
    return harness.run(command, preload=False, check=False, skip="*", env=QUICK)


def read_docs():
    return [(ROOT / "docs" / name).read_bytes() for name in ("performance.md", "speed.svg")]


def make_pack(pack):
    if not shutil.which("mpirun"):
        harness.skip("mpirun is not installed")
    packing = script("third_party/pack.py", pack, "--programs", "scalapack")
    if "is not installed" in packing.stderr:
        harness.skip(packing.stderr.strip())
    assert packing.returncode == 0, packing


def measure_in_parts(results, pack):
    command = ["measure_all.py", harness.build_dir(), results, "--pack", pack]
    run = script(*command, "--simulated", "--seconds", 1)
    assert run.returncode == 0 and "====" not in run.stdout and "programs: left" in run.stdout, run
    run = script(*command, "--simulated", "--parts", "split")
    assert run.returncode == 0 and "several builds or hosts" in run.stdout, run
    run = script(*command)
    assert run.returncode == 1 and "would mix simulated results" in run.stderr, run
    run = script(*command, "--simulated")
    assert run.returncode == 0 and "==== split" not in run.stdout and "from one build" in run.stdout, run


def check_output(results):
    page = results.with_suffix(".simulated.md").read_text()
    tables = dict(re.findall(r"<!-- (\w+) -->\n(\|.*?)<!-- end -->", page, re.DOTALL))
    data = {name: record["data"] for name, record in json.loads(results.read_text())["finished"].items()}
    assert tables.keys() == data.keys(), tables.keys()
    for table in tables.values():
        widths = [line.count("|") for line in table.splitlines() if line.startswith("|")]
        assert len(widths) > 2 and len(set(widths)) == 1 and "*A simulated device" in table, table
    assert tables["routines"].count("×") == len(data["routines"].splitlines()) - 1, tables["routines"]
    assert "predictions err" in tables["programs"], tables["programs"]
    assert "7 of 7" in tables["sparse"], tables["sparse"]
    ported = [line["contenders"]["port"] for line in data["lines"]["lines"] if "port" in line["contenders"]]
    assert ported and all(port["checked"] for port in ported), ported
    chart = "".join(ElementTree.parse(results.with_suffix(".simulated.svg")).getroot().itertext())
    assert "A simulated device" in chart, chart


if __name__ == "__main__":
    docs = read_docs()
    with tempfile.TemporaryDirectory() as folder:
        make_pack(Path(folder, "pack"))
        measure_in_parts(Path(folder, "results.json"), Path(folder, "pack"))
        check_output(Path(folder, "results.json"))
    assert read_docs() == docs
