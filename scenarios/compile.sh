#!/usr/bin/env bash
# Compiles every CUDA source here into the PTX beside it. Needs an nvcc older than 13, for sm_70.
set -euo pipefail
cd "$(dirname "$0")"
for source in kernels/*.cu workloads/*.cu; do
    # Without folder names, the PTX is the same wherever it is compiled.
    nvcc -arch=sm_70 -Wno-deprecated-gpu-targets -lineinfo -ptx "$source" -o /dev/stdout |
        sed -E 's|^(\s*\.file\s+[0-9]+ ")[^"]*/|\1|' > "${source%.cu}.ptx"
done
