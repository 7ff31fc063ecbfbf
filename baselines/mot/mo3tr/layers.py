"""The encoder's and the spatial transformer's layers. They follow DETR, whose weights they load."""

from torch import Tensor, nn

from baselines.detection.layers import Attention, Layer, Places


class EncoderLayer(Layer):
    """Self-attention over the image's tokens."""

    def __init__(self, width: int, heads: int, feedforward: int, dropout: float) -> None:
        super().__init__(width, feedforward, dropout)
        self.self_attn = Attention(width, heads)
        self.self_attn_layer_norm = nn.LayerNorm(width)

    def forward(self, x: Tensor, position: Tensor) -> Tensor:
        placed = x + position
        return self.feed_forward(
            self.self_attn_layer_norm(x + self.dropout(self.self_attn(placed, placed, x)))
        )


class SpatialLayer(Layer):
    """Object-to-object attention (equation 3), then object-to-input attention (equation 4)."""

    def __init__(self, width: int, heads: int, feedforward: int, dropout: float, anchored: bool) -> None:
        super().__init__(width, feedforward, dropout)
        self.self_attn, self.encoder_attn = (Attention(width, heads, anchored) for _ in range(2))
        self.self_attn_layer_norm, self.encoder_attn_layer_norm = (nn.LayerNorm(width) for _ in range(2))

    def object_to_object(self, z: Tensor, position: Tensor, mask: Tensor, places: Places | None) -> Tensor:
        placed = z + position
        return self.self_attn_layer_norm(z + self.dropout(self.self_attn(placed, placed, z, mask, places)))

    def object_to_input(
        self, z: Tensor, position: Tensor, keys: Tensor, values: Tensor, places: Places | None
    ) -> Tensor:
        seen = self.encoder_attn(z + position, keys, values, None, places)
        return self.feed_forward(self.encoder_attn_layer_norm(z + self.dropout(seen)))
