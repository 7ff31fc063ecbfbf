"""Starting the paper's size from DETR-R50's COCO weights (Carion et al. 2020; Apache-2.0)."""

import re

from baselines.mot.mo3tr.network import MO3TR
from baselines.runs.weights import load_tensors
from pathtracker.support.errors import UserError

REPOSITORY = "facebook/detr-resnet-50"
NAMES = {
    "model.backbone.conv_encoder.model.": "encoder.backbone.",
    "model.input_projection.": "encoder.input_projection.",
    "model.encoder.layers.": "encoder.layers.",
    "model.decoder.layers.": "spatial.",
    "model.decoder.layernorm.": "norm.",
    "model.query_position_embeddings.": "initiation.",
    "class_labels_classifier.": "heads.classes.",
    **{f"bbox_predictor.layers.{n}.": f"heads.box.{2 * n}." for n in range(3)},
}


def load_detr(network: MO3TR) -> None:
    """Fill everything but the temporal transformer and the parts that predict initiation queries."""
    try:
        from huggingface_hub import hf_hub_download
    except ImportError as error:
        raise UserError('DETR\'s weights need: pip install "pathtracker[pretrained]".') from error
    theirs, _ = load_tensors(hf_hub_download(REPOSITORY, "model.safetensors"))
    prefix = re.compile("|".join(map(re.escape, NAMES)))
    weights = {prefix.sub(lambda match: NAMES[match[0]], name, 1): value for name, value in theirs.items()}
    missing = network.load_state_dict(weights, strict=False).missing_keys
    if missing := [name for name in missing if not name.startswith(("temporal.", "proposal_"))]:
        raise UserError(f"{REPOSITORY} no longer holds the weights for {missing[0]}.")
