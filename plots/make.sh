#!/usr/bin/env bash
# Makes the pictures in this folder again, from the scenarios given or else from all of them.
# WARPSIM names a binary to use in place of a release build.
set -euo pipefail
root=$(cd "$(dirname "$0")/.." && pwd)
results=$(mktemp -d)
trap 'rm -rf "$results"' EXIT
[ $# -gt 0 ] || set -- "$root"/scenarios/*.toml
if [ -n "${WARPSIM:-}" ]; then
    "$WARPSIM" run "$@" --out "$results"
else
    cargo run --release --manifest-path "$root/Cargo.toml" -- run "$@" --out "$results"
fi
cp "$results"/*/*.png "$root/plots/"
