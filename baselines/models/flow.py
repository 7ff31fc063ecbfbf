"""TV-L1 optic flow (Zach, Pock and Bischof 2007) for a whole batch of frame pairs, on any device.

The settings and the discretisation are scikit-image's, which at 32x32 uses a single scale. Every pair gets
the same number of iterations, so its flow does not depend on its batch.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

ATTACHMENT = 15.0  # lambda
TIGHTNESS = 0.3  # theta
STEP = 0.25  # tau
WARPS = 5
ITERATIONS = 10
DUAL_STEPS = 2
CPU_PAIRS = 32  # Few enough that the solver's arrays stay in the processor's cache.


class FlowChannels(nn.Module):
    """Replace colour with the flow to the next frame (rows, columns) and one raw channel.

    The flow is that of the green channel, which holds the dots. In the raw channel the start, a dot and
    the goal have different values, since the network could not tell them apart in plain grey.
    """

    def forward(self, videos: Tensor) -> Tensor:
        red, green, blue = videos.detach().float().unbind(1)
        following = torch.cat([green[:, 1:], green[:, -1:]], dim=1)
        flow = tv_l1(green.flatten(0, 1), following.flatten(0, 1)).unflatten(0, green.shape[:2])
        return torch.stack([*flow.unbind(2), green + red / 2 - blue], dim=1)


# When the network is compiled, compile one iteration and not fifty unrolled copies of it.
@torch.compiler.disable(recursive=False)
def tv_l1(first: Tensor, second: Tensor) -> Tensor:
    """The flow (pairs, 2, height, width), in pixels down and right, between grey (pairs, height, width)."""
    size = CPU_PAIRS if first.device.type == "cpu" else len(first)
    flows = []
    for here, there in zip(first.split(size), second.split(size), strict=True):
        flow = here.new_zeros(2, *here.shape)
        dual = torch.zeros_like(flow), torch.zeros_like(flow)
        for _ in range(WARPS):
            linearised = _linearise(here, there, flow)
            for _ in range(ITERATIONS):
                flow, dual = _iterate(flow, dual, *linearised)
        flows.append(flow.transpose(0, 1))
    return torch.cat(flows)


def _linearise(first: Tensor, second: Tensor, flow: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """About `flow`, the brightness error is offset + gradient . flow. Also gives 1 / |gradient|^2."""
    warped = _warp(second, flow)
    gradient = torch.stack(torch.gradient(warped, dim=(1, 2)))
    steepness = gradient.square().sum(0)
    return warped - first - (gradient * flow).sum(0), gradient, 1 / steepness.clamp(min=1e-30)


def _warp(images: Tensor, flow: Tensor) -> Tensor:
    """Bilinear samples at each pixel plus its flow. grid_sample's rounding would smear a black background."""
    _, height, width = images.shape
    row = (torch.arange(height, device=flow.device)[:, None] + flow[0]).clamp(0, height - 1)
    column = (torch.arange(width, device=flow.device) + flow[1]).clamp(0, width - 1)
    top, left = row.floor().clamp(max=height - 2), column.floor().clamp(max=width - 2)
    corner = (top * width + left).long().flatten(1)
    a, b, c, d = (images.flatten(1).gather(1, corner + k).view_as(row) for k in (0, 1, width, width + 1))
    return a.lerp(b, column - left).lerp(c.lerp(d, column - left), row - top)


def _iterate(
    flow: Tensor, dual: tuple[Tensor, Tensor], offset: Tensor, gradient: Tensor, flatness: Tensor
) -> tuple[Tensor, tuple[Tensor, Tensor]]:
    """Threshold the brightness error, then smooth by Chambolle's projection."""
    error = offset.addcmul(gradient[0], flow[0]).addcmul(gradient[1], flow[1])
    limit = ATTACHMENT * TIGHTNESS
    flow = fitted = flow.addcmul(gradient, (error * flatness).clamp(-limit, limit), value=-1)
    down, right = dual
    for _ in range(DUAL_STEPS):
        rise = functional.pad(flow.diff(dim=2), (0, 0, 0, 1))
        run = functional.pad(flow.diff(dim=3), (0, 1))
        shrink = rise.square().addcmul_(run, run).sqrt_().mul_(STEP / TIGHTNESS).add_(1)
        down, right = down.sub(rise, alpha=STEP).div_(shrink), right.sub(run, alpha=STEP).div_(shrink)
        # The last row of `down` and the last column of `right` stay zero, so rolling brings zeros in.
        flow = (fitted - down).add_(down.roll(1, 2)).sub_(right).add_(right.roll(1, 3))
    return flow, (down, right)
