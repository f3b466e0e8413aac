# Installs what is missing. Sourced, from the repository's root, by the scripts that need it.

# Python packages go here, never into the system.
venv=$PWD/build-venv

build_packages=(gcc libc6-dev meson ninja-build pkg-config libopenblas-dev)
test_packages=(libcmocka-dev libblas3 libblas-test liblapack3 liblapack-test libblas64-3 libopenblas64-dev
               gfortran binutils git environment-modules)
test_wheels=(numpy scipy scikit-learn threadpoolctl)

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

install_debian() {
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu. If a step fails, install your system's equivalents of: $*" >&2
        return
    fi
    local package missing=()
    for package; do
        [[ $(dpkg-query -W -f '${Status}\n' "$package" 2>/dev/null) == *"ok installed"* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}"
    local apt=(env DEBIAN_FRONTEND=noninteractive apt-get -qq -o Acquire::Retries=3 -o DPkg::Lock::Timeout=120)
    as_root "${apt[@]}" update || true
    as_root "${apt[@]}" install -y --no-install-recommends "${missing[@]}" >/dev/null && return
    echo "Could not install ${missing[*]}" >&2
    return 1
}

# A user who may not install packages may still have what they hold.
need_debian() {
    install_debian "$@" || echo "Going on without them. If a step fails, ask for them to be installed." >&2
}

need_wheels() {
    if [[ ! -x $venv/bin/pip ]]; then
        python3 -c 'import ensurepip' 2>/dev/null || need_debian python3-venv
        python3 -m venv "$venv" || return
    fi
    echo "Checking the Python packages $*"
    "$venv/bin/pip" install --quiet --disable-pip-version-check --no-compile "$@"
}

# Usage: from_conda_forge FOLDER PACKAGE...
from_conda_forge() {
    micromamba create --yes --quiet --override-channels --channel conda-forge --prefix "$@"
}

# For tests/bench/third_party. The recent OpenBLAS stays in a prefix, so the system's default BLAS is as it was.
need_third_party_programs() {
    install_debian mopac xtb quantum-espresso quantum-espresso-data coinor-csdp gemma libarpack2 openmpi-bin \
        gcc libc6-dev binutils || return
    [[ -x $venv/conda/bin/dftb+ ]] && return
    echo "Installing DFTB+ and OpenBLAS from conda-forge"
    from_conda_forge "$venv/conda" 'dftbplus=25.1=nompi*' 'libopenblas=0.3.34=openmp*'
}

# Older distributions ship a Meson that is too old.
need_build_tools() {
    need_debian "${build_packages[@]}"
    [[ $(meson --version 2>/dev/null) == [1-9]* ]] && return
    need_wheels meson ninja
    PATH=$venv/bin:$PATH
}

# Configures build/, and again for as long as it lacks CUDA. With a driver but no toolkit that the driver and
# the cards can run, NVIDIA's wheels supply one.
need_build_folder() {
    need_build_tools
    local options=() driver toolkit
    if [[ -f build/build.ninja ]]; then
        grep -q libulms-cuda.so build/build.ninja && return
        options=(--reconfigure)
    fi
    driver=$(nvidia-smi 2>/dev/null | sed -n 's/.*CUDA Version: *\([0-9]*\).*/\1/p') || true
    # CUDA 13 dropped the cards before compute capability 7.5.
    if ((${driver:-0} > 12)) && nvidia-smi --query-gpu=compute_cap --format=csv,noheader |
        awk '$1 < 7.5 { old = 1 } END { exit !old }'; then
        driver=12
    fi
    toolkit=$(devmem/cuda/toolkit/find.sh 2>/dev/null | sed -n '2s/\..*//p') || true
    if ((${driver:-0} >= 12 && (${toolkit:-0} == 0 || ${toolkit:-0} > ${driver:-0}))); then
        local parts=cudart,cccl,cublas,cusolver,cusparse
        if ((driver == 12)); then
            need_wheels "cuda-toolkit[$parts,nvcc]==12.*"
        else
            need_wheels "cuda-toolkit[$parts,crt]==13.0.*"
        fi
        options+=(-Dtoolkit="$venv")
    fi
    meson setup "${options[@]}" build
}
