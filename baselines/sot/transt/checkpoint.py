"""Reading weights that have the authors' parameter names, such as the official transt.pth."""

import re
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor

from baselines.runs.weights import read_weights
from baselines.sot.transt.network import TransT
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike

PICKLED_CLASSES = (
    "model_constructor.NetConstructor",
    "settings.Settings",
    "local.EnvironmentSettings",
    "stats.AverageMeter",
    "stats.StatValue",
)
UNUSED = re.compile(r"circuit_(td_inh_proj|(td_)?1\.(inh|exc)_init)\.")
"""Layers that the authors create and never call."""

_STREAM = r"featurefusion_network\.encoder\.layers\.(\d+)\."
_DECODER = r"featurefusion_network\.decoder\.layers\.0\."
_OF_A_STREAM = {
    "self_attn{s}": "self_attn",
    "norm{s}1": "self_norm",
    "multihead_attn{s}": "cross_attn",
    "norm{s}2": "cross_norm",
    "linear{s}1": "fc1",
    "linear{s}2": "fc2",
    "norm{s}3": "final_layer_norm",
}
_OF_THE_DECODER = {
    "multihead_attn": "cross_attn",
    "norm1": "cross_norm",
    "linear1": "fc1",
    "linear2": "fc2",
    "norm2": "final_layer_norm",
}
_OF_THE_CIRCUIT = {
    "exc_1_init": "first_excitation",
    "inh_1_init": "first_inhibition",
    "proj": "project",
    "1": "cell",
    **{f"rnn_decode_{n + 1}": f"decode.{n}" for n in range(3)},
    "gate": "gate",
    "tf_codeswitch": "encode",
    "td_inh_1_init": "first_top_down_inhibition",
    "td_1": "top_down_cell",
    "exc_bbox_1": "box_map",
    "exc_bbox_3": "box",
}
_NAMES = {
    r"backbone\.0\.": "backbone.",
    r"input_proj\.": "input_projection.",
    **{
        _STREAM + theirs.format(s=s) + r"\.": rf"fusion.{stream}_layers.\1.{ours}."
        for s, stream in ((1, "template"), (2, "search"))
        for theirs, ours in _OF_A_STREAM.items()
    },
    **{rf"{_DECODER}{theirs}\.": f"fusion.decoder.{ours}." for theirs, ours in _OF_THE_DECODER.items()},
    r"featurefusion_network\.decoder\.norm\.": "fusion.norm.",
    **{rf"class_embed\.layers\.{n}\.": f"classes.{2 * n}." for n in range(3)},
    **{rf"bbox_embed\.layers\.{n}\.": f"box.{2 * n}." for n in range(3)},
    **{rf"circuit_{theirs}\.": f"circuit.{ours}." for theirs, ours in _OF_THE_CIRCUIT.items()},
}
# One of their tensors may hold several of ours, side by side along an axis.
_ENDINGS = {
    **{f"in_proj_{kind}": (0, [f"{x}_proj.{kind}" for x in "qkv"]) for kind in ("weight", "bias")},
    "a_wu_gate.weight": (1, ["Wa.weight", "Ua.weight"]),
    "i_w_gate.weight": (1, ["Wg.weight", "Ug.weight"]),
    "e_w_gate.weight": (1, ["Uh.weight", "Wh.weight"]),
    "a_wu_gate.bias": (0, ["Wa.bias"]),
    "i_w_gate.bias": (0, ["Wg.bias"]),
    "e_w_gate.bias": (0, ["Wh.bias"]),
    "w_inh": (0, ["Wei"]),
    "w_exc": (0, ["Wie"]),
    **{f"bn.{n}.{kind}": (0, [f"BN{n + 1}.{kind}"]) for n in range(2) for kind in ("weight", "bias")},
}


def translated(theirs: Mapping[str, Tensor]) -> dict[str, Tensor]:
    """Tensors under our names. A name that is not the authors' stays as it is."""
    ours = {}
    for name, value in theirs.items():
        name = name.removeprefix("module.")
        if UNUSED.match(name):
            continue
        for pattern, replacement in _NAMES.items():
            if re.match(pattern, name):
                name = re.sub(pattern, replacement, name, count=1)
                break
        ending = next((ending for ending in _ENDINGS if name.endswith(f".{ending}")), None)
        if ending is None:
            ours[name] = value
            continue
        axis, parts = _ENDINGS[ending]
        for part, piece in zip(parts, value.tensor_split(len(parts), axis), strict=True):
            ours[name.removesuffix(ending) + part] = piece
    return ours


def read_checkpoint(path: PathLike) -> dict[str, Tensor]:
    """A file's weights under our names. The authors' pickled objects become empty ones; no code is run."""
    stand_ins = [(type("StandIn", (), {}), f"ltr.admin.{name}") for name in PICKLED_CLASSES]
    with torch.serialization.safe_globals(list(stand_ins)):
        return translated(read_weights(path))


def load_checkpoint(network: TransT, path: PathLike, new_circuit: bool = False) -> None:
    """Fill `network`. With `new_circuit` the file is a plain tracker's, and the circuit stays as it is."""
    weights, wanted = read_checkpoint(path), network.state_dict()
    has_circuit = any(name.startswith("circuit.") for name in weights)
    if new_circuit and not has_circuit:
        weights |= {name: value for name, value in wanted.items() if name.startswith("circuit.")}
    elif has_circuit != network.size.circuit:
        if has_circuit:
            raise UserError(
                f"{path} holds a tracker with the circuit. Name the tracker that has -int, "
                "or give the weights that the circuit started from."
            )
        raise UserError(f"{path} holds a tracker without the circuit. Train one: `pathtracker sot train`.")
    if problem := _misfit(weights, wanted):
        raise UserError(f"The weights in {Path(path)} are not those of this size of TransT: {problem}.")
    weights = {name: value.reshape(wanted[name].shape) for name, value in weights.items()}
    network.load_state_dict(weights, strict=False)


def _misfit(weights: Mapping[str, Tensor], wanted: Mapping[str, Tensor]) -> str | None:
    for name, value in wanted.items():
        if name not in weights:
            if not name.endswith("num_batches_tracked"):
                return f"nothing stands for {name}"
        elif weights[name].squeeze().shape != value.squeeze().shape:  # We keep 1 x 1 kernels as matrices.
            return f"{name} has the shape {tuple(weights[name].shape)}, not {tuple(value.shape)}"
    return next((f"it has no place for {name}" for name in weights if name not in wanted), None)
