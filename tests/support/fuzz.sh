#!/bin/bash
# Usage: fuzz.sh TARGET.c SEED-FILE [LIBFUZZER-OPTION...]
# Builds a libFuzzer target with the parsers and makes a short seeded run; -runs=-1 goes on for ever.
set -euo pipefail
root=$(realpath "$(dirname "$0")/../..")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
compile=(clang -std=gnu11 -g -O1 -fsanitize=fuzzer,address,undefined -fno-sanitize-recover=all)

if ! echo 'int LLVMFuzzerTestOneInput() { return 0; }' | "${compile[@]}" -x c - -o "$work/fuzz" 2>/dev/null; then
    echo "skipped: needs clang and its runtime (libclang-rt-dev)"
    exit 77
fi
"${compile[@]}" -I"$root" -D_GNU_SOURCE -DULMS_VERSION='"0"' -o "$work/fuzz" "$1" \
    "$root"/dispatch/{settings,report}/*.c "$root"/perfdb/*/*.c "$root"/devmem/{types/call.c,process/*.c} \
    "$root"/dispatch/lapack/job/problem.c
mkdir "$work/corpus"
cp "$2" "$work/corpus"
# Older sanitizer runtimes cannot start under the widest address randomisation.
fixed_addresses=(setarch -R)
"${fixed_addresses[@]}" true 2>/dev/null || fixed_addresses=()
"${fixed_addresses[@]}" "$work/fuzz" -seed=1 -runs=20000 -verbosity=0 -print_final_stats=1 "${@:3}" "$work/corpus"
