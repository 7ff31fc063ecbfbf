"""The InT as its authors run it: the equations frame by frame, in eager float32, with torch's defaults.

It shares no code with the package. It is the baseline for speed and the independent answer for tests.
"""

import torch
from torch import Tensor
from torch.nn import functional as F


def reference_state(p: dict[str, Tensor], videos: Tensor, norm: str = "video") -> tuple[Tensor, Tensor]:
    """The final (i, e), each (batch, C, H, W), from parameters named as in `InT`."""

    def conv(name: str, x: Tensor) -> Tensor:
        return F.conv2d(x, p[f"{name}.weight"][..., None, None], p[f"{name}.bias"])

    def surround(kernel: str, name: str, x: Tensor) -> Tensor:
        x = F.conv2d(x, p[kernel], padding=p[kernel].shape[-1] // 2)
        if norm == "batch":
            return F.batch_norm(x, None, None, p[f"{name}.weight"], p[f"{name}.bias"], True, eps=1e-3)
        return F.group_norm(x, x.shape[1], p[f"{name}.weight"], p[f"{name}.bias"], eps=1e-3)

    alpha, mu, kappa, gamma = (p[name][:, None, None] for name in ("alpha", "mu", "kappa", "gamma"))
    i = e = videos.new_zeros(len(videos), len(alpha), *videos.shape[-2:])
    for x in videos.unbind(dim=2):
        z = F.softplus(conv("P", x.contiguous()))
        attended = torch.sigmoid(conv("Wa", z) + conv("Ua", e)) * e
        g = torch.sigmoid(conv("Wg", z) + conv("Ug", i))
        h = torch.sigmoid(conv("Wh", i) + conv("Uh", attended))
        m = surround("Wei", "BN1", attended)
        i = (1 - g) * i + g * F.softplus(z - F.softplus(m * (alpha * i + mu)))
        n = surround("Wie", "BN2", i)
        e = (1 - h) * e + h * F.softplus(n * (kappa * i + gamma))
    return i, e
