#!/usr/bin/env bash
# Tests against the real opencv4nodejs. Building it takes minutes, and Debian's libopencv-dev.
set -euo pipefail
cd "$(dirname "$0")/.."
work=$PWD/out/opencv
module=$work/node_modules/@u4/opencv4nodejs
# It would otherwise download and build OpenCV.
export OPENCV4NODEJS_DISABLE_AUTOBUILD=1 OPENCV_INCLUDE_DIR=/usr/include/opencv4 OPENCV_BIN_DIR=/usr/bin
OPENCV_LIB_DIR=/usr/lib/$(g++ -print-multiarch)
export OPENCV_LIB_DIR
if [[ ! -f $module/build/Release/opencv4nodejs.node ]]; then
  mkdir -p "$work"
  echo '{ "private": true }' >"$work/package.json"
  npm install --prefix "$work" --ignore-scripts @u4/opencv4nodejs@7
  CXXFLAGS=-O0 npx node-gyp rebuild --directory "$module" --jobs max --silent
fi
OPENCV_MODULE=$module node --test --test-reporter=spec test/image/opencv.test.mjs
