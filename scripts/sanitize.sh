#!/usr/bin/env bash
# Usage: scripts/sanitize.sh address|thread|fuzz [seconds of fuzzing]
# address: the tests under ASan and UBSan. thread: the concurrent tests under TSan.
# fuzz: libFuzzer on the core's parsers, which needs Clang 22 with its runtime, and ImageMagick.
set -euo pipefail
cd "$(dirname "$0")/.."
mode=$1
# The sanitizers cannot see the synchronisation inside libgomp.
export VISUAL_WORDS_OPENMP=0 VISUAL_WORDS_WERROR=0 VISUAL_WORDS_PREBUILD=$PWD/out/$mode

build() { VISUAL_WORDS_SANITIZE=$1 npx cmake-js compile --log-level error --out "out/$mode/build" "${@:2}"; }
preload() { echo "$(g++ -print-file-name="$1") $(g++ -print-file-name=libstdc++.so)"; }

case $mode in
  address)
    build address,undefined
    # Tests that bound memory, start other programs or take minutes are left to the ordinary build.
    for file in test/{features,encoding,subspace,topics}/*.test.mjs test/matching/{estimate,locate,match,warp}.test.mjs \
      test/classification/classifier.test.mjs \
      test/image/read.test.mjs test/retrieval/conformance/{index,sync,verification}.test.mjs test/retrieval/scoring.test.mjs \
      test/runtime/boundary.test.mjs test/learning/{conformance,subspace}.test.mjs test/vocabulary/{neighbours,vocabulary}.test.mjs; do echo "$file"; done |
      xargs env LD_PRELOAD="$(preload libasan.so)" ASAN_OPTIONS=detect_leaks=0:allocator_may_return_null=1 \
        node --test --test-concurrency=2 --test-reporter=dot
    ;;
  thread)
    build thread
    # Node and libvips are not instrumented, so only reports inside the addon count.
    LOAD_SECONDS=10 LD_PRELOAD="$(preload libtsan.so)" \
      TSAN_OPTIONS="ignore_noninstrumented_modules=1 halt_on_error=1 report_thread_leaks=0" \
      setarch -R node --test-reporter=dot test/stress/load.check.mjs
    ;;
  fuzz)
    build address,undefined,fuzzer-no-link --cc clang-22 --cxx clang++-22 --target parsers
    env -u VISUAL_WORDS_PREBUILD node fuzz/seeds.mjs out/fuzz/corpus
    out/fuzz/build/parsers -max_total_time="${2:-60}" -artifact_prefix=out/fuzz/ -verbosity=0 -print_final_stats=1 out/fuzz/corpus
    ;;
esac
