#!/bin/sh
# Installs the peers that `npm run bench` runs beside visual-words, into out/peers. It needs the
# Python of .python-version, Rust and micromamba. VLFeat and libheif's programs come from Debian, for which it needs root.
set -eu
cd "$(dirname "$0")/.."
python3 -m venv out/peers
out/peers/bin/pip install --quiet --requirement bench/requirements.txt
micromamba create --yes --quiet --prefix "$PWD/out/mallet" --override-channels --channel conda-forge mallet
dpkg --status libvlfeat-dev libheif-examples >/dev/null 2>&1 || apt-get install --yes libvlfeat-dev libheif-examples
cargo install --locked --root out/peers czkawka_cli
