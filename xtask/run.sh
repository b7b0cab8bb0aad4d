#!/bin/sh
# Runs the bundled checks on a GPU host: run.sh [conformance | agreement | soundness | sanitize | bench] [ARGUMENT]...
set -eu
here=$(cd "$(dirname "$0")" && pwd)
export TILEWRIGHT_CACHE="$here/cache"
check="$here/tilewright-check"
task=${1:-all}
[ $# -eq 0 ] || shift

case $task in
conformance)
    "$check" conformance --backend cuda --backend wgpu --profile native --profile nvidia-a100-cuda \
        --profile webgpu-compat --profile wgpu-downlevel --profile mali-g52 "$@"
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
        compute-sanitizer --tool TOOL --error-exitcode 1 "$check" conformance --backend cuda "$@"
    ;;
bench)
    "$check" bench --rankings "$@"
    ;;
all)
    for each in conformance agreement soundness sanitize bench; do "$0" $each; done
    ;;
*)
    echo "usage: $0 [conformance | agreement | soundness | sanitize | bench] [ARGUMENT]..." >&2
    exit 2
    ;;
esac
