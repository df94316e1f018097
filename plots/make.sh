#!/usr/bin/env bash
# Makes the pictures in this folder again, from the scenarios given or else from all of them.
# WARPSIM names a binary to use in place of a release build.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
results=$(mktemp -d)
trap 'rm -rf "$results"' EXIT
[ $# -gt 0 ] || set -- "$root"/scenarios/*.toml
warpsim() {
    if [ -n "${WARPSIM:-}" ]; then
        "$WARPSIM" "$@"
    else
        cargo run --release --manifest-path "$root/Cargo.toml" -- "$@"
    fi
}
# screenshot PAGE WIDTH,HEIGHT PICTURE
screenshot() {
    local options=(--headless --disable-background-networking --user-data-dir="$results/profile")
    # Chromium does not start as root with its sandbox on.
    [ "$(id -u)" -ne 0 ] || options+=(--no-sandbox)
    chromium "${options[@]}" --hide-scrollbars --window-size="$2" --screenshot="$3" "$1" 2> /dev/null
}
warpsim run "$@" --out "$results"
if [ -d "$results/bottlenecks" ] && command -v chromium > /dev/null; then
    warpsim explain "$root/scenarios/bottlenecks.toml" --set limit=divergence --out "$results"
    screenshot "$results/bottlenecks/report.html" 1300,2856 "$results/bottlenecks/explain.png"
fi
if [ -d "$results/latency_hiding" ] && command -v chromium > /dev/null; then
    panels=()
    for warps in 4 12 32; do
        warpsim explain "$root/scenarios/latency_hiding.toml" --set fmas=64 --set warps=$warps --trace \
            --out "$results/$warps"
        panels+=("$results/$warps/latency_hiding")
    done
    "$root/plots/turns.py" "${panels[@]}" > "$results/turns.svg"
    screenshot "$results/turns.svg" 1700,1030 "$results/latency_hiding/turns.png"
fi
cp "$results"/*/*.png "$root/plots/"
