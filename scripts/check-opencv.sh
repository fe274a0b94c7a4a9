#!/usr/bin/env bash
# Tests against the real opencv4nodejs. Building it takes minutes, and Debian's libopencv-dev.
set -euo pipefail
cd "$(dirname "$0")/.."
module=$PWD/out/opencv/node_modules/@u4/opencv4nodejs
if [[ ! -f $module/build/Release/opencv4nodejs.node ]]; then
  mkdir -p out/opencv
  echo '{ "private": true }' >out/opencv/package.json
  npm install --prefix out/opencv --ignore-scripts @u4/opencv4nodejs@7
  libraries=$(printf -- '-lopencv_%s;' core imgproc imgcodecs highgui videoio features2d calib3d)
  defines=$(printf 'OPENCV4NODEJS_FOUND_LIBRARY_%s;' CORE IMGPROC IMGCODECS HIGHGUI VIDEOIO FEATURES2D CALIB3D)
  (
    cd "$module"
    OPENCV4NODEJS_LIBRARIES=${libraries%;} OPENCV4NODEJS_DEFINES=${defines%;} OPENCV4NODEJS_INCLUDES=/usr/include/opencv4 \
      CXXFLAGS=-O0 node "$OLDPWD/node_modules/node-gyp/bin/node-gyp.js" rebuild --jobs max --silent
  )
fi
OPENCV4NODEJS_DISABLE_AUTOBUILD=1 OPENCV_MODULE=$module node --test --test-reporter=spec test/image/opencv.test.mjs
