"""SAM 2.1 (Ravi et al. 2024; Apache-2.0) through transformers: today's reference, prompted with a box."""

from pathlib import Path
from typing import Any

import numpy as np
import torch

from baselines.observers.fingerprint import fingerprint
from baselines.sot.protocol import Box, Frame, Tracker
from baselines.training.devices import choose_device
from pathtracker.support.errors import UserError
from pathtracker.support.files import PathLike

REPOSITORY = "facebook/sam2.1-hiera-tiny"


class Sam2(Tracker):
    """Its box is the extent of its mask.

    `weights` is another size's name on the Hugging Face Hub, or a folder that holds one.
    """

    name = "sam2"

    def __init__(self, weights: PathLike | None = None, device: str | None = None) -> None:
        self._device = choose_device(device)
        self._model, self._processor = _load(REPOSITORY if weights is None else Path(weights).as_posix())
        self._model.to(self._device)
        config = self._model.config
        self._remembered = max(config.num_maskmem, config.max_object_pointers_in_encoder)

    def start(self, frame: Frame, box: Box) -> None:
        self._index = 0
        self._session = self._processor.init_video_session(inference_device=self._device)
        corners = [*box[:2], *np.add(box[:2], box[2:])]
        self._processor.add_inputs_to_inference_session(
            self._session, frame_idx=0, obj_ids=1, input_boxes=[[corners]], original_size=frame.shape[:2]
        )
        self._mask(frame)

    def update(self, frame: Frame) -> Box | None:
        self._index += 1
        mask = self._mask(frame)
        if not mask.any():
            return None
        columns, rows = np.flatnonzero(mask.any(0)), np.flatnonzero(mask.any(1))
        left, top = columns[0], rows[0]
        return np.array([left, top, columns[-1] + 1 - left, rows[-1] + 1 - top], float)

    def identity(self) -> str:
        return f"sam2 {fingerprint(self._model.state_dict())}"

    @torch.inference_mode()
    def _mask(self, frame: Frame) -> np.ndarray:
        # A copy, as torch cannot share a read-only array; and a low frame's rows could pass for channels.
        pixels = self._processor(
            images=np.array(frame), input_data_format="channels_last", return_tensors="pt"
        )["pixel_values"]
        found = self._model(self._session, frame_idx=self._index, frame=pixels[0])
        self._forget()
        (masks,) = self._processor.post_process_masks([found.pred_masks], [frame.shape[:2]])
        return masks[0, 0].cpu().numpy()

    def _forget(self) -> None:
        """The session would keep 17 MB of each frame. SAM 2 reads only the first and the latest few."""
        self._session.processed_frames.clear()
        too_old = self._index - self._remembered
        self._session.output_dict_per_obj[0]["non_cond_frame_outputs"].pop(too_old, None)
        self._session.frames_tracked_per_obj[0].pop(too_old, None)


def _load(source: str) -> tuple[Any, Any]:
    try:
        from transformers import Sam2VideoModel, Sam2VideoProcessor
    except ImportError as error:
        raise UserError(f"SAM 2 needs transformers: pip install 'pathtracker[sam2]' ({error}).") from error
    try:
        loaded: Any = Sam2VideoModel.from_pretrained(source, use_safetensors=True, output_loading_info=True)
        processor = Sam2VideoProcessor.from_pretrained(source)
    except (OSError, ValueError, RuntimeError) as error:
        raise UserError(
            f"Could not load SAM 2 from {source}. --weights takes a folder or a name on the Hugging Face "
            f"Hub, such as facebook/sam2.1-hiera-large. ({error})"
        ) from error
    model, report = loaded
    if report["missing_keys"]:  # transformers would go on with random ones.
        raise UserError(f"{source} is not SAM 2 for video: it lacks {min(report['missing_keys'])}.")
    return model.eval(), processor
