#!/bin/bash
# Installs what is missing, builds ULMS in build/, and runs a plain BLAS program without and with it.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/packages.sh

if (($#)); then
    echo "Usage: tools/setup.sh    (installs what is missing, builds, and runs a demonstration)"
    [[ $1 == --help || $1 == -h ]] && exit 0 || exit 2
fi

need_build_tools
log=$(mktemp)
trap 'rm -f "$log"' EXIT
echo "Building in build/; the first time takes a minute or two."
if ! { need_build_folder && ninja -C build product; } >"$log"; then
    cat "$log"
    exit 1
fi

printf '\n== This machine\n'
checks=$(build/tools/ulms doctor) || true
# Having no GPU is no fault of the set-up. Other problems keep their grade.
checks=$(sed -E '/^$|^[0-9]+ problems?$/d; s/^PROBLEM( +driver +no NVIDIA driver)/note   \1/' <<<"$checks")
echo "$checks"

if grep -E '^ok +GPU' <<<"$checks" | grep -qv simulated; then
    size=(8192 3) label="on the GPU" options=()
else
    size=(1024) label="on a SIMULATED GPU" options=(--devices=sim:1 --offload=always)
    printf '\nNo GPU can be used here, so the second run uses the simulated device. It computes on the CPU:\n'
    printf 'the run shows the route and checks the result, but its time says nothing about a real GPU.\n'
fi

printf '\n== Without ULMS\n'
build/tools/ulms-sample "${size[@]}"
printf '\n== With ULMS, %s\n' "$label"
build/tools/ulms run --report "${options[@]}" -- build/tools/ulms-sample "${size[@]}" 2>&1

echo
if grep -q '^PROBLEM *back end' <<<"$checks"; then
    echo "ULMS is built WITHOUT its CUDA back end. It can profile a program, but will use no GPU."
    devmem/cuda/toolkit/find.sh 2>&1 >/dev/null || true
elif grep -q ^PROBLEM <<<"$checks"; then
    echo "ULMS is built, but see the lines marked PROBLEM above; build/tools/ulms doctor checks again."
else
    echo "ULMS is built and works $label."
fi
echo "Next: build/tools/ulms run --report -- YOUR-PROGRAM"
