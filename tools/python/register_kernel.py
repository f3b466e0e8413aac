"""The second half of `ulms kernel`, run by the Python that the kernel is for."""

import importlib.util
import sys
import tempfile
from pathlib import Path

# With the wheel, ulms.report() then counts from the kernel's start, not from a notebook's import.
# --ext gives it %%ulms.
IMPORT_THEN_LAUNCH = "import runpy, ulms; runpy.run_module('ipykernel_launcher', {}, '__main__', True)"


def register(name: str, scope: str, command: str, *settings: str) -> str:
    from ipykernel.kernelspec import write_kernel_spec
    from jupyter_client.kernelspec import KernelSpecManager

    has_wheel = importlib.util.find_spec("ulms") is not None
    launch = ["-c", IMPORT_THEN_LAUNCH, "--ext=ulms"] if has_wheel else ["-m", "ipykernel_launcher"]
    specification = {
        "argv": [command, "run", *settings, "--", sys.executable, *launch, "-f", "{connection_file}"],
        "display_name": f"Python 3 ({'ULMS' if name == 'ulms' else name})",
    }
    prefix = None if scope == "user" else sys.prefix
    with tempfile.TemporaryDirectory() as scratch:
        folder = write_kernel_spec(Path(scratch, "kernel"), specification)
        return str(KernelSpecManager().install_kernel_spec(folder, name, user=not prefix, prefix=prefix))


if __name__ == "__main__":
    if not importlib.util.find_spec("ipykernel"):
        sys.exit(f"ulms: a kernel needs ipykernel: {sys.executable} -m pip install ipykernel")
    try:
        print(f"Registered the kernel {sys.argv[1]} in {register(*sys.argv[1:])}")
    except (OSError, ValueError) as error:
        sys.exit(f"ulms: cannot register the kernel: {error}")
