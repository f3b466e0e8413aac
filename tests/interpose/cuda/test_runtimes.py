"""The real CUDA runtime, shared and static, takes the hooks' wrappers.

Arguments: the mock driver, the shared runtime, and runtime_probe's builds.
"""

import re
import sys

import harness

ALWAYS = {"cuGetProcAddress_v2", "cuMemAlloc_v2", "cuMemAllocManaged", "cuMemHostAlloc", "cuMemAllocAsync",
          "cuMemFree_v2", "cuEventCreate", "cuEventRecord", "cuEventRecord_ptsz", "cuEventSynchronize",
          "cuEventDestroy_v2"}  # fmt: skip
LAUNCHES = {"cuLaunchKernel", "cuLaunchKernel_ptsz", "cuLaunchKernelEx", "cuLaunchCooperativeKernel"}

# As PyTorch and CuPy load it: late, and outside the global scope.
LOADS_LOCALLY = """
import ctypes, sys
mock, runtime = (ctypes.CDLL(path, ctypes.RTLD_LOCAL) for path in sys.argv[1:])
assert ctypes.CDLL("libcuda.so.1")._handle == mock._handle
print(runtime.cudaMalloc(ctypes.byref(ctypes.c_void_p()), ctypes.c_size_t(8)), flush=True)
"""

for command in [[sys.executable, "-c", LOADS_LOCALLY, *sys.argv[1:3]], *([path] for path in sys.argv[3:])]:
    plain = harness.run(command, preload=False, env={"CUDA_VISIBLE_DEVICES": ""})
    for mode, launches in (("off", set()), ("observe", LAUNCHES)):
        run = harness.run(command, managed=mode, log_level="debug", env={"CUDA_VISIBLE_DEVICES": ""})
        hooked = set(re.findall(r"hooked (\w+)", run.stderr))
        assert run.stdout == plain.stdout, run.stdout
        assert hooked >= ALWAYS, ALWAYS - hooked
        assert {name for name in hooked if "Launch" in name} == launches, hooked
