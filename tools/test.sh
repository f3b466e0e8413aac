#!/bin/bash
# Installs what the tests need, builds, and runs all but the suite `heavy`. Tests that need a GPU skip
# without one. Arguments go to `meson test`.
set -euo pipefail
cd "$(dirname "$0")/.."
source tools/packages.sh

if [[ ${1:-} == --help || ${1:-} == -h ]]; then
    echo "Usage: tools/test.sh [MESON-TEST-ARGUMENT...]    (installs what is missing, builds, and runs the tests)"
    exit
fi

need_debian "${test_packages[@]}"
if [[ -z ${ULMSTEST_PYTHON:-} ]]; then
    if need_wheels "${test_wheels[@]}"; then
        export ULMSTEST_PYTHON=$venv/bin/python
    else
        echo "The Python packages could not be installed; the tests that need them will skip." >&2
    fi
fi
# A folder configured earlier has not seen the packages above.
configured=$([[ -f build/build.ninja ]] && echo yes || true)
need_build_folder
[[ -z $configured ]] || meson setup --reconfigure build >/dev/null
ninja -C build
status=0
meson test -C build --no-rebuild --print-errorlogs --no-suite heavy "$@" || status=$?
find build/meson-logs -name '*.json' -newer build/build.ninja -exec python3 tests/support/skips.py {} +
exit $status
