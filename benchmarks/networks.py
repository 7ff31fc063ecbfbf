"""Each network's training and evaluation rate, against what its arithmetic allows on this device.

    python benchmarks/networks.py                   one network of each architecture
    python benchmarks/networks.py r3d int           only these
    python benchmarks/networks.py --all --compile   every network, compiled as for a long run

"Allowed" is the rate at which this device would do the network's multiplications and additions if they were
one large product. Training counts three forward passes and runs in the precision that `train` uses;
evaluation is float32.
"""

import argparse
import time
from collections.abc import Callable

import torch
from torch.nn.attention import SDPBackend, sdpa_kernel
from torch.nn.functional import binary_cross_entropy_with_logits
from torch.utils.flop_counter import FlopCounterMode

from baselines.classification.logits import as_input
from baselines.models import MODELS, build_model
from baselines.models.recurrent import RecurrentNetwork, training_type
from baselines.training.devices import choose_device, hardware
from pathtracker.cli.common import print_table
from pathtracker.stimuli.generator import generate
from pathtracker.stimuli.settings import Settings

ARCHITECTURES = [
    *(
        "int",
        "int-small",
        "convgru",
        "convgru-small",
        "r3d",
        "r3d-no-stride",
        "r3d-flow",
        "mc3",
        "r2plus1d",
        "i3d",
    ),
    *("timesformer", "timesformer-joint", "timesformer-imagenet"),
]
LARGEST_STEP = {"cpu": 1e11, "mps": 1e12, "cuda": 2e13}  # Forward operations, to keep the benchmark short.


def seconds(work: Callable[[], object], device: torch.device) -> float:
    """The quickest of a few calls, after one to warm up. One CPU thread is timed by its own use."""
    alone = device.type == "cpu" and torch.get_num_threads() == 1
    clock, times = time.process_time if alone else time.perf_counter, []
    while len(times) < 2 or sum(times[1:]) < 0.3:
        began = clock()
        work()
        if device.type != "cpu":
            torch.accelerator.synchronize()
        times.append(clock() - began)
    return min(times[1:])


def peak(device: torch.device, dtype: torch.dtype) -> float:
    """Operations a second in a large matrix product or convolution: they come from different libraries."""
    size = 2048 if device.type == "cpu" else 8192
    square = torch.randn(size, size, device=device, dtype=dtype)
    maps = square.view(-1, 64, 64, 256).permute(0, 3, 1, 2)
    kernel = square.flatten()[: 256 * 256 * 9].view(256, 256, 3, 3)
    product = 2 * size**3 / seconds(lambda: square @ square, device)
    operations = 2 * len(maps) * 62 * 62 * kernel.numel()
    return max(product, operations / seconds(lambda: torch.conv2d(maps, kernel), device))


def measure(
    name: str, videos: torch.Tensor, labels: torch.Tensor, compiled: bool, peaks: dict[torch.dtype, float]
) -> list[object]:
    device = videos.device
    model = build_model(name, videos.shape[2], pretrained=False).to(device).eval()
    with sdpa_kernel(SDPBackend.MATH), FlopCounterMode(display=False) as counter:
        # The counter cannot see into a fused loop.
        model.final_state(videos[:1]) if isinstance(model, RecurrentNetwork) else model(videos[:1])
    operations = counter.get_total_flops()
    batch = int(min(max(LARGEST_STEP[device.type] // operations, 1), len(videos)))
    videos, labels = videos[:batch], labels[:batch]
    with torch.no_grad():
        scoring = batch / seconds(lambda: model(videos), device)

    recurrent = isinstance(model, RecurrentNetwork)
    dtype = training_type(device) if compiled or not recurrent else torch.float32
    if compiled:
        model.accelerate() if isinstance(model, RecurrentNetwork) else model.compile(dynamic=False)
    optimizer = torch.optim.Adam(model.train().parameters(), 1e-5, fused=True)

    def step() -> None:
        optimizer.zero_grad()
        with torch.autocast(device.type, torch.bfloat16, enabled=dtype == torch.bfloat16 and not recurrent):
            logits = model(videos)
        binary_cross_entropy_with_logits(logits.float(), labels).backward()
        optimizer.step()

    training = batch / seconds(step, device)
    return [
        *(name, f"{sum(p.numel() for p in model.parameters()):,}", f"{operations / 1e9:.2f}", batch),
        *(f"{training:.1f}", f"{3 * operations * training / peaks[dtype]:.0%}"),
        *(f"{scoring:.1f}", f"{operations * scoring / peaks[torch.float32]:.0%}"),
    ]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", default=ARCHITECTURES)
    parser.add_argument("--all", action="store_true")
    parser.add_argument("--compile", action="store_true")
    parser.add_argument("--frames", type=int, help="default: 16 on a CPU, else 64")
    parser.add_argument("--device")
    options = parser.parse_args()
    device = choose_device(options.device)
    frames = options.frames or (16 if device.type == "cpu" else 64)
    made = generate(Settings(frames=frames), 16 if device.type == "cpu" else 180)
    videos = as_input(torch.tensor(made.videos, device=device), pure=True)
    labels = torch.tensor(made.labels, device=device).float()
    with torch.backends.cudnn.flags(enabled=True, benchmark=True, allow_tf32=False):
        peaks = {dtype: peak(device, dtype) for dtype in {torch.float32, training_type(device)}}
        limits = ", ".join(f"{rate / 1e9:.0f} GFLOP/s in {dtype}" for dtype, rate in peaks.items())
        print(f"{hardware(device)}, {torch.get_num_threads()} threads, {frames} frames: {limits}")
        names = MODELS if options.all else options.names
        rows = [measure(name, videos, labels, options.compile, peaks) for name in names]
    header = ["network", "parameters", "GFLOP", "batch", "trains a second", "of allowed"]
    print_table([*header, "scores a second", "of allowed"], rows)


if __name__ == "__main__":
    main()
