#!/bin/sh
# Runs the bundled checks on a GPU host: run.sh [conformance | endurance | agreement | soundness | sanitize | python | bench | sweep] [ARGUMENT]...
set -eu
here=$(cd "$(dirname "$0")" && pwd)
export TILEWRIGHT_CACHE="$here/cache"
check="$here/tilewright-check"
task=${1:-all}
[ $# -eq 0 ] || shift

case $task in python | bench | sweep)
    python3 -m pip install --quiet --upgrade --no-deps --target "$here/packages" "$here"/*.whl
    export PYTHONPATH="$here/packages${PYTHONPATH:+:$PYTHONPATH}"
    ;;
esac

case $task in
conformance)
    "$check" conformance --backend cuda --backend wgpu --profile all --threads "$(nproc)" "$@"
    ;;
endurance)
    for backend in cuda wgpu; do "$check" endurance --backend $backend "$@"; done
    ;;
agreement)
    "$check" agreement --backend cuda --backend wgpu "$@"
    ;;
soundness)
    "$check" soundness --backend cuda --backend wgpu "$@"
    ;;
sanitize)
    # The four tools are slow and keep one core busy each, so they run side by side.
    printf '%s\n' memcheck racecheck synccheck initcheck | xargs -P 4 -I TOOL \
        compute-sanitizer --tool TOOL --error-exitcode 1 "$check" conformance --backend cuda \
        --bare --except promise "$@"
    ;;
python)
    python3 -m pytest "$here/test_cuda.py" "$@"
    ;;
bench)
    "$check" bench --rankings "$@"
    ;;
sweep)
    python3 "$here/peers/sweep.py" --backend cpu cuda wgpu auto "$@"
    ;;
all)
    for each in conformance endurance agreement soundness sanitize python bench; do "$0" $each; done
    ;;
*)
    echo "usage: $0 [conformance | endurance | agreement | soundness | sanitize | python | bench | sweep] [ARGUMENT]..." >&2
    exit 2
    ;;
esac
