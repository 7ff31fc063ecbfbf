"""Training speed of the InT at the paper's size, against the equations run as the authors run them.

Both get the same weights and batch in one process, and the outputs and gradients are compared.
The defaults are batch 180 at 64 frames on a GPU, and batch 16 at 32 frames on a CPU.
"""

import argparse
import gc
import statistics
import sys
import time
from collections.abc import Callable
from pathlib import Path

import torch
from torch import Tensor
from torch.nn.functional import binary_cross_entropy_with_logits

import pathtracker
from baselines.classification.logits import as_input
from baselines.models.int_circuit import InT
from baselines.training.devices import choose_device, hardware

sys.path.append(str(Path(__file__).parents[1] / "tests" / "oracles"))
from int_reference import reference_state


def measure(model: InT, forward: Callable[[], Tensor], labels: Tensor, repeats: int) -> dict:
    """Videos a second through forward and backward passes, peak GPU memory, and what was computed."""
    gpu = labels.is_cuda
    if gpu:
        gc.collect()
        torch.cuda.empty_cache()
        torch.cuda.reset_peak_memory_stats()
    seconds = []
    for _ in range(repeats + 1):
        model.zero_grad()
        start = time.perf_counter()
        logits = forward()
        binary_cross_entropy_with_logits(logits, labels).backward()
        if gpu:
            torch.cuda.synchronize()
        seconds.append(time.perf_counter() - start)
    return {
        "rate": len(labels) / statistics.median(seconds[1:]),
        "first": seconds[0],
        "memory": torch.cuda.max_memory_reserved() / 1e9 if gpu else None,
        "logits": logits.detach(),
        "gradients": torch.cat([parameter.grad.flatten() for parameter in model.parameters()]),
    }


def compare(batch: int | None = None, frames: int | None = None, repeats: int = 5) -> InT:
    device = choose_device()
    batch, frames = (batch or 180, frames or 64) if device.type == "cuda" else (batch or 16, frames or 32)
    data = pathtracker.generate(pathtracker.Settings(frames=frames), batch)
    videos = as_input(torch.from_numpy(data.videos).to(device), pure=True)
    labels = torch.from_numpy(data.labels).float().to(device)
    torch.manual_seed(0)
    model = InT().to(device)
    channels_first = videos.contiguous()

    def reference() -> Tensor:
        state = reference_state(dict(model.named_parameters()), channels_first)
        return model.readout(tuple(maps.permute(0, 2, 3, 1) for maps in state), videos)

    results = {"baseline": measure(model, reference, labels, repeats)}
    results["uncompiled"] = measure(model, lambda: model(videos), labels, repeats)
    for name, dtype in (("float32", torch.float32), ("accelerated", None)):
        model.accelerate(dtype)
        results[name] = measure(model, lambda: model(videos), labels, repeats)

    print(f"{hardware(device)}, torch {torch.__version__}, batch {batch}, {frames} frames")
    baseline = results["baseline"]
    for name, result in results.items():
        errors = [(result[k] - baseline[k]).norm() / baseline[k].norm() for k in ("logits", "gradients")]
        memory = f", {result['memory']:.1f} GB" if result["memory"] else ""
        print(
            f"{name:12} {result['rate']:7.1f} videos/s, {result['rate'] / baseline['rate']:.2f}×{memory}; "
            f"relative error {errors[0]:.0e} in logits, {errors[1]:.0e} in gradients; "
            f"first pass {result['first']:.0f} s",
            flush=True,
        )
    return model


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--batch", type=int)
    parser.add_argument("--frames", type=int)
    parser.add_argument("--repeats", type=int, default=5)
    compare(**vars(parser.parse_args()))
