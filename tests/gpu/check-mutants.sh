#!/usr/bin/env bash
# `make check-mutants`: mutants.sh with the compiler of this build, which is in MUTANT_CXX.
# shellcheck source=tests/results.bash
source "$(dirname "$0")/../results.bash"

needs_build_with CUDA
read -ra compiler <<<"${MUTANT_CXX:?}"
check "the suites notice each mutant" bash "$(dirname "$0")/mutants.sh" "${compiler[@]}"
# mutants.sh leaves out the mutants of NCCL's route.
(needs_build_with NCCL) || true
finish
