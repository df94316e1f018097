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
        "$WARPSIM" "$@" --out "$results"
    else
        cargo run --release --manifest-path "$root/Cargo.toml" -- "$@" --out "$results"
    fi
}
warpsim run "$@"
if [ -d "$results/bottlenecks" ] && command -v chromium > /dev/null; then
    warpsim explain "$root/scenarios/bottlenecks.toml" --set limit=divergence
    options=(--headless --disable-background-networking --user-data-dir="$results/profile")
    # Chromium does not start as root with its sandbox on.
    [ "$(id -u)" -ne 0 ] || options+=(--no-sandbox)
    chromium "${options[@]}" --hide-scrollbars --window-size=1300,1975 \
        --screenshot="$results/bottlenecks/explain.png" "$results/bottlenecks/report.html" 2> /dev/null
fi
cp "$results"/*/*.png "$root/plots/"
