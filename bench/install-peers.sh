#!/bin/sh
# Installs the peers that `npm run bench` runs beside visual-words, into out/peers.
# VLFeat comes from Debian, for which it needs root.
set -eu
cd "$(dirname "$0")/.."
micromamba create --yes --prefix "$PWD/out/peers" --override-channels --channel conda-forge \
  python=3.12 py-opencv faiss-cpu scikit-learn 'libopenblas=*=*openmp*' mallet
dpkg --status libvlfeat-dev >/dev/null 2>&1 || apt-get install --yes libvlfeat-dev
