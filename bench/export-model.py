"""Exports an image model of the Hugging Face hub into a folder that Transformers.js reads.

Usage: export-model.py <name> <folder>
"""

import shutil
import sys
from pathlib import Path

import torch
from huggingface_hub import hf_hub_download
from transformers import AutoModel


class Tokens(torch.nn.Module):
    def __init__(self, model: torch.nn.Module) -> None:
        super().__init__()
        self.model = model

    def forward(self, pixel_values: torch.Tensor) -> torch.Tensor:
        return self.model(pixel_values=pixel_values).last_hidden_state


name, folder = sys.argv[1], Path(sys.argv[2])
(folder / "onnx").mkdir(parents=True, exist_ok=True)
for file in ("config.json", "preprocessor_config.json"):
    shutil.copyfile(hf_hub_download(name, file), folder / file)
torch.onnx.export(
    Tokens(AutoModel.from_pretrained(name, attn_implementation="eager")).eval(),
    (torch.zeros(2, 3, 224, 224),),
    folder / "onnx" / "model.onnx",
    input_names=["pixel_values"],
    output_names=["last_hidden_state"],
    dynamic_shapes={"pixel_values": {0: torch.export.Dim("batch")}},
    external_data=False,
    verbose=False,
)
