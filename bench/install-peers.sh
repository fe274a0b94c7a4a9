#!/bin/sh
# Installs the peers that `npm run bench` runs beside visual-words, into out/peers.
# VLFeat and libheif's programs come from Debian, for which it needs root.
set -eu
cd "$(dirname "$0")/.."
micromamba create --yes --prefix "$PWD/out/peers" --override-channels --channel conda-forge \
  python=3.12 py-opencv faiss-cpu scikit-learn 'libopenblas=*=*openmp*' mallet rust
PATH=$PWD/out/peers/bin:$PATH cargo install --locked --root out/peers czkawka_cli
dpkg --status libvlfeat-dev libheif-examples >/dev/null 2>&1 || apt-get install --yes libvlfeat-dev libheif-examples
