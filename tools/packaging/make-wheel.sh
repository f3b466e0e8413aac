#!/bin/bash
# Builds the wheel: for glibc 2.28 and later, any Python 3.9 or later, and both CUDA 12 and CUDA 13.
# Needs gcc, python3 and micromamba, but no CUDA toolkit.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
if [[ ${1:-} == -* ]]; then
    echo "Usage: tools/packaging/make-wheel.sh [OUTPUT-FOLDER [MESON-OPTION...]]    (default: build-wheel)"
    [[ $1 == --help || $1 == -h ]] && exit 0 || exit 2
fi
if ! command -v micromamba >/dev/null; then
    echo "micromamba is needed, to fetch glibc 2.28 and CUDA's headers: https://mamba.readthedocs.io" >&2
    exit 1
fi
output=$(realpath --canonicalize-missing "${1:-$root/build-wheel}")
cd "$root"
source tools/packages.sh

umask 022
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
machine=$(uname -m)
platform=linux-${machine/x86_64/64}

venv=$work/venv
need_wheels build meson-python ninja auditwheel patchelf wheel
PATH=$venv/bin:$PATH

echo "Fetching glibc 2.28 and CUDA's headers"
from_conda_forge "$work/glibc" "sysroot_$platform=2.28"
for version in 12.9 13.0; do
    from_conda_forge "$work/cuda$version" --no-deps "cuda-version=$version" lib{cublas,cusolver,cusparse}-dev \
        cuda-{cudart-static,cudart-dev,crt-dev,cccl}_"$platform"
done

# Without -B, gcc would still take the start files and libraries of this system.
sysroot=$work/glibc/$machine-conda-linux-gnu/sysroot
export CFLAGS="--sysroot=$sysroot -B$sysroot/usr/lib64 -Werror=implicit-function-declaration"
options=("-Dportable_toolkits=$work/cuda13.0,$work/cuda12.9" "${@:2}")
if ! python -m build --wheel --no-isolation --outdir "$work" "${options[@]/#/-Csetup-args=}" >"$work/log"; then
    cat "$work/log"
    exit 1
fi

# It holds no extension module, so it suits every Python.
wheel tags --remove --python-tag py3 --abi-tag none "$work"/ulms-*.whl >/dev/null
auditwheel repair --only-plat --plat "manylinux_2_28_$machine" --wheel-dir "$output" "$work"/ulms-*.whl
