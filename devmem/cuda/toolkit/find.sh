#!/bin/bash
# Usage: find.sh [--portable] [FOLDER]
# Looks for CUDA 12 or later in FOLDER, or else in the usual places. Prints, one a line: its root, its
# version, the folder of cuBLAS, the folder of the static runtime, and its include folders.
# Fails with what each incomplete toolkit lacks, and how to get one. A --portable build is for other machines, so
# cuBLAS is not looked for, and its line is empty.
shopt -s nullglob

portable=false
if [[ ${1:-} == --portable ]]; then
    portable=true
    shift
fi

headers=(cuda_runtime_api.h cuda.h crt/host_defines.h cublas_v2.h cusolverDn.h cusparse.h)

usual_places() {
    printf '%s\n' "${CUDA_HOME:-}" "${CUDA_PATH:-}" "${CONDA_PREFIX:-}" "${VIRTUAL_ENV:-}"
    if nvcc=$(command -v nvcc); then
        realpath "$(dirname "$(realpath "$nvcc")")/.."
    fi
    printf '%s\n' /usr/local/cuda /usr/local/cuda-* /opt/cuda /usr
    (cd / && python3 -c 'import nvidia; print(*nvidia.__path__, sep="\n")' 2>/dev/null)
    # Where tools/setup.sh puts NVIDIA's wheels.
    echo "$(dirname "$0")/../../../build-venv"
}

# Usage: folder_with FILE FOLDER...
folder_with() {
    local file=$1 folder
    for folder in "${@:2}"; do
        if [[ -e $folder/$file ]]; then
            echo "$folder"
            return
        fi
    done
    return 1
}

# Usage: examine ROOT PART...; each part may have an include and a lib folder.
examine() {
    local root=$1 part file found version major includes=() libraries=() used=() missing=()
    for part in "${@:2}"; do
        includes+=("$part/include")
        libraries+=("$part/lib64" "$part/lib" "$part"/lib/*-linux-gnu)
    done
    found=$(folder_with cuda_runtime_api.h "${includes[@]}") || return 1
    version=$(awk '$2 == "CUDART_VERSION" { print $3; exit }' "$found/cuda_runtime_api.h")
    major=$((${version:-0} / 1000))
    ((major >= 12)) || missing+=("version 12 or later")
    for file in "${headers[@]}"; do
        found=$(folder_with "$file" "${includes[@]}") && used+=("$found") || missing+=("$file")
    done
    # Some headers include libcu++ headers, which lie apart.
    found=$(folder_with nv/target "${includes[@]}") && used+=("$found")
    local cublas='' runtime
    $portable || cublas=$(folder_with "libcublas.so.$major" "${libraries[@]}") || missing+=("libcublas.so.$major")
    runtime=$(folder_with libcudart_static.a "${libraries[@]}") || missing+=(libcudart_static.a)
    if ((${#missing[@]})); then
        printf -v found '%s, ' "${missing[@]}"
        echo "$root lacks ${found%, }." >&2
        return 1
    fi
    printf '%s\n' "$root" "$major.$((version % 1000 / 10))" "$cublas" "$runtime"
    printf '%s\n' "${used[@]}" | awk '!seen[$0]++ && $0 != "/usr/include"'
}

while read -r place; do
    [[ -d $place ]] || continue
    place=$(realpath --no-symlinks "$place")
    # A system toolkit or conda; then wheels, which share nvidia/cu13 or, for CUDA 12, have a folder each.
    examine "$place" "$place"/targets/* "$place" && exit
    for wheels in "$place" "$place/nvidia" "$place"/lib/python3*/site-packages/nvidia; do
        for shared in "$wheels"/cu1[3-9]; do
            examine "$shared" "$shared" && exit
        done
        [[ -d $wheels/cuda_runtime ]] && examine "$wheels" "$wheels"/{cuda_*,cublas,cusolver,cusparse} && exit
    done
done < <(if [[ ${1:-} ]]; then echo "$1"; else usual_places; fi)
cat >&2 <<END
No complete CUDA toolkit was found${1:+ in $1}.
ULMS needs CUDA 12 or 13 to use a GPU. Any one of these provides it:
  NVIDIA's installer:  https://developer.nvidia.com/cuda-downloads
  conda:               conda install -c conda-forge cuda-cudart-static cuda-crt cuda-libraries-dev
  pip:                 pip install 'cuda-toolkit[cudart,crt,cccl,cublas,cusolver,cusparse]'
Then run tools/setup.sh or meson setup --wipe, with CUDA_HOME set if it is in an unusual place.
END
exit 1
