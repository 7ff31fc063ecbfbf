"""Weights and checkpoints on disk: safetensors with a JSON note, so that loading never runs code."""

import json
import pickle
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike, written_aside


def save_tensors(path: PathLike, tensors: Mapping[str, Tensor], note: Mapping[str, Any]) -> None:
    """Write aside and rename, so that a kill at any moment leaves the earlier file whole."""
    # A copy each, since safetensors takes neither tied weights nor channels-last memory.
    copies = {
        name: tensor.detach().to("cpu", memory_format=torch.contiguous_format, copy=True)
        for name, tensor in tensors.items()
    }
    with written_aside(path) as partial:
        partial.write_bytes(save(copies, {"pathtracker": json.dumps(note)}))


def load_tensors(path: PathLike) -> tuple[dict[str, Tensor], dict[str, Any]]:
    """The tensors of a safetensors file, and its note if `save_tensors` wrote it."""
    try:
        with safe_open(path, "pt") as file:
            note = json.loads((file.metadata() or {}).get("pathtracker", "{}"))
            # Copies, as these are views of the mapped file, and Windows cannot replace a mapped file.
            return {name: file.get_tensor(name).clone() for name in file.offset_keys()}, note
    except (SafetensorError, json.JSONDecodeError) as error:
        raise UserError(f"{path} is damaged, or is not a safetensors file ({error}).") from error


def read_weights(path: PathLike) -> dict[str, Tensor]:
    """A state dict from safetensors or from `torch.save`, also one nested in a training checkpoint."""
    path = Path(path)
    if not path.is_file():
        raise UserError(f"There is no weights file at {path}.")
    if path.suffix.lower() == ".safetensors":
        return load_tensors(path)[0]
    advice = "Save them with torch.save(model.state_dict(), path), or as .safetensors."
    try:
        saved = torch.load(path, map_location="cpu", weights_only=True)
    except (pickle.UnpicklingError, RuntimeError, EOFError, KeyError, IndexError, OSError) as error:
        raise UserError(
            f"{path} is not a file of plain weights, and code is never unpickled. {advice}"
        ) from error
    if isinstance(saved, Mapping):
        for weights in (
            saved,
            *(saved.get(key) for key in ("state_dict", "model_state_dict", "model", "net")),
        ):
            if isinstance(weights, Mapping) and all(isinstance(v, Tensor) for v in weights.values()):
                return dict(weights)
    raise UserError(f"{path} holds no state dict. {advice}")


def load_weights(model: nn.Module, path: PathLike) -> None:
    """Put a file's weights into `model`. Every name and shape must match."""
    weights = read_weights(path)
    if weights.keys() != model.state_dict().keys():
        # DistributedDataParallel and torch.compile add these to every name.
        weights = {k.replace("_orig_mod.", "").removeprefix("module."): v for k, v in weights.items()}
    try:
        model.load_state_dict(weights)
    except RuntimeError as error:
        detail = " ".join(str(error).split("\n", 1)[-1].split())
        raise UserError(f"The weights in {path} do not fit this network. {detail[:400]}") from error
