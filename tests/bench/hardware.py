"""Says what a benchmark runs on."""

import ctypes
import os
import re
from pathlib import Path


def describe_gpu() -> tuple[str, int]:
    """The first card's name and memory."""
    try:
        cuda = ctypes.CDLL("libcuda.so.1")
    except OSError:
        return "no GPU", 0
    name, memory = ctypes.create_string_buffer(256), ctypes.c_size_t()
    if (
        cuda.cuInit(0)
        or cuda.cuDeviceGetName(name, len(name), 0)
        or cuda.cuDeviceTotalMem_v2(ctypes.byref(memory), 0)
    ):
        return "no GPU", 0
    return name.value.decode(), memory.value


def describe_cpu() -> str:
    model = re.search(r"^model name\s*: (.*)", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    name = re.sub(r"\((R|TM)\)", "", model[1]) if model else os.uname().machine
    return f"{len(os.sched_getaffinity(0))} cores of {' '.join(name.split())}"


def openblas_version() -> str:
    library = ctypes.CDLL("libopenblas.so.0")
    library.openblas_get_config.restype = ctypes.c_char_p
    return " ".join(library.openblas_get_config().decode().split()[:2])
