"""The feature fusion network: template and search tokens attend to themselves, then to each other."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from baselines.detection.layers import Attention, Layer, Places
from baselines.detection.positions import grid_centres, grid_codes
from baselines.sot.transt.architecture import STRIDE, Architecture

NEIGHBOURHOOD = 2  # tokens: the unit in which an anchored head's range is measured


class CrossLayer(Layer):
    """Attention to the other crop, then the feed-forward block. The paper calls it CFA."""

    def __init__(self, size: Architecture) -> None:
        super().__init__(size.width, size.feedforward, size.dropout)
        self.cross_attn = Attention(size.width, size.heads, dropout=size.dropout)
        self.cross_norm = nn.LayerNorm(size.width)

    def across(self, x: Tensor, query: Tensor, keys: Tensor, values: Tensor) -> Tensor:
        return self.feed_forward(self.cross_norm(x + self.dropout(self.cross_attn(query, keys, values))))


class StreamLayer(CrossLayer):
    """One crop's half of a fusion layer, which starts with self-attention. The paper calls that ECA."""

    def __init__(self, size: Architecture) -> None:
        super().__init__(size)
        self.self_attn = Attention(size.width, size.heads, size.anchored, size.dropout)
        self.self_norm = nn.LayerNorm(size.width)

    def within(self, x: Tensor, grid: "Grid") -> Tensor:
        placed = grid.placed(x)
        return self.self_norm(x + self.dropout(self.self_attn(placed, placed, x, None, grid.places)))


class Grid(nn.Module):
    """Where a crop's tokens lie. They are told by codes, or if anchored by a preference for neighbours."""

    codes: Tensor
    boxes: Tensor
    centres: Tensor
    prior: Tensor

    def __init__(self, pixels: int, size: Architecture, attention: Attention) -> None:
        super().__init__()
        self.anchored, n = size.anchored, pixels // STRIDE
        if size.anchored:
            centres = grid_centres(n, n)[None]
            boxes = nn.functional.pad(centres, (0, 2), value=NEIGHBOURHOOD / n)
            buffers = {"boxes": boxes, "centres": centres, "prior": attention.prior(Places(boxes, centres))}
        else:
            buffers = {"codes": grid_codes(n, n, size.width)}
        for name, values in buffers.items():
            self.register_buffer(name, values, persistent=False)

    @property
    def places(self) -> Places | None:
        return Places(self.boxes, self.centres, self.prior) if self.anchored else None

    def placed(self, tokens: Tensor) -> Tensor:
        """Tokens as queries or keys."""
        return tokens if self.anchored else tokens + self.codes


class Fused(NamedTuple):
    """Both are (B, search tokens, width)."""

    tokens: Tensor
    query: Tensor  # with which the last fusion layer searched the template


class Fusion(nn.Module):
    def __init__(self, size: Architecture) -> None:
        super().__init__()
        layers = [StreamLayer(size) for _ in range(2 * size.fusion_layers)]
        self.template_layers = nn.ModuleList(layers[: size.fusion_layers])
        self.search_layers = nn.ModuleList(layers[size.fusion_layers :])
        self.template_grid = Grid(size.template_pixels, size, layers[0].self_attn)
        self.search_grid = Grid(size.search_pixels, size, layers[0].self_attn)
        self.decoder, self.norm = CrossLayer(size), nn.LayerNorm(size.width)
        for parameter in self.parameters():
            if parameter.dim() > 1:
                nn.init.xavier_uniform_(parameter)
        if size.anchored:
            self._prefer_similar_tokens()

    @torch.no_grad()
    def _prefer_similar_tokens(self) -> None:
        """With equal projections of queries and keys, attention matches by appearance from the first step."""
        for module in self.modules():
            if isinstance(module, Attention):
                module.k_proj.weight.copy_(module.q_proj.weight)

    def prepared(self, template: Tensor) -> Tensor:
        """The template after its first self-attention, which no search crop has a part in."""
        first = self.template_layers[0]
        assert isinstance(first, StreamLayer)
        return first.within(template, self.template_grid)

    def forward(self, template: Tensor, search: Tensor, modulation: Tensor | None = None) -> Fused:
        """Each is (B, tokens, width). `template` is `prepared`; `modulation` joins the queries of it."""
        for n, (of_template, of_search) in enumerate(
            zip(self.template_layers, self.search_layers, strict=True)
        ):
            assert isinstance(of_template, StreamLayer) and isinstance(of_search, StreamLayer)
            if n > 0:
                template = of_template.within(template, self.template_grid)
            search = of_search.within(search, self.search_grid)
            placed_template, placed_search = (
                self.template_grid.placed(template),
                self.search_grid.placed(search),
            )
            query = placed_search if modulation is None else placed_search + modulation
            template, search = (
                of_template.across(template, placed_template, placed_search, search),
                of_search.across(search, query, placed_template, template),
            )
        placed_template, placed_search = self.template_grid.placed(template), self.search_grid.placed(search)
        return Fused(self.norm(self.decoder.across(search, placed_search, placed_template, template)), query)
