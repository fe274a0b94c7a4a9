#!/bin/sh
# Installs the peers that `npm run bench` runs beside visual-words, into out/peers.
set -eu
cd "$(dirname "$0")/.."
micromamba create --yes --prefix "$PWD/out/peers" --override-channels --channel conda-forge \
  python=3.12 py-opencv faiss-cpu scikit-learn 'libopenblas=*=*openmp*'
