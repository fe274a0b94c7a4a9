#!/bin/sh
# Exports DINOv2-small into out/dinov2-small, for the checks that use an embedder. It needs micromamba.
set -eu
cd "$(dirname "$0")/.."
micromamba create --yes --quiet --prefix "$PWD/out/torch" --override-channels --channel conda-forge \
  pytorch-cpu transformers onnx onnxscript
# conda-forge's builds of these two are older than its PyTorch needs.
out/torch/bin/python -m pip install --quiet --upgrade onnxscript onnx-ir
out/torch/bin/python bench/export-model.py facebook/dinov2-small out/dinov2-small
