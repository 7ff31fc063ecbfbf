import pytest
import torch
import transformers

from baselines.models import build_model, timesformer
from baselines.models.timesformer import TimeSformer
from baselines.models.vit import VIT_B_16

BLOCK_NAMES = {
    "attention.norm": "layernorm_before",
    "attention.qkv": "attention.attention.qkv",
    "attention.out": "attention.output.dense",
    "mlp.0": "layernorm_after",
    "mlp.1": "intermediate.dense",
    "mlp.3": "output.dense",
    "time_attention.norm": "temporal_layernorm",
    "time_attention.qkv": "temporal_attention.attention.qkv",
    "time_attention.out": "temporal_attention.output.dense",
    "time_out": "temporal_dense",
}


@pytest.mark.parametrize("attention", ["divided", "joint"])
@pytest.mark.parametrize("short", [0, 128], ids=["fused", "plain"])
@torch.no_grad()
def test_matches_the_transformers_library(attention, short, monkeypatch):
    monkeypatch.setattr(timesformer, "SHORT_SEQUENCE", short)
    torch.manual_seed(0)
    config = transformers.TimesformerConfig(
        image_size=32,
        patch_size=8,
        num_frames=5,
        hidden_size=64,
        num_hidden_layers=4,
        num_attention_heads=4,
        intermediate_size=256,
        attention_type=f"{attention}_space_time",
        num_labels=1,
    )
    theirs = transformers.TimesformerForVideoClassification(config).eval()
    for parameter in theirs.parameters():
        parameter.add_(0.1 * torch.randn_like(parameter))
    embeddings = theirs.timesformer.embeddings
    ours = TimeSformer(5, divided=attention == "divided").eval()
    state = {
        "embed.weight": embeddings.patch_embeddings.projection.weight.flatten(1),
        "embed.bias": embeddings.patch_embeddings.projection.bias,
        "summary": embeddings.cls_token + embeddings.position_embeddings[:, :1],
        "space": embeddings.position_embeddings[0, 1:],
        "time": embeddings.time_embeddings[0],
        **theirs.timesformer.layernorm.state_dict(prefix="norm."),
        **theirs.classifier.state_dict(prefix="head."),
    }
    for depth, layer in enumerate(theirs.timesformer.encoder.layer):
        parts = dict(layer.named_modules())
        for name, other in BLOCK_NAMES.items():
            if other in parts:
                state |= parts[other].state_dict(prefix=f"blocks.{depth}.{name}.")
    ours.load_state_dict(state)
    videos = torch.randn(3, 3, 5, 32, 32)
    expected = theirs(videos.transpose(1, 2)).logits[:, 0]
    assert expected.std() > 0.01
    torch.testing.assert_close(ours(videos), expected, atol=1e-5, rtol=1e-4)


@pytest.mark.parametrize(("name", "frames"), [("timesformer-imagenet", 3), ("timesformer-joint-imagenet", 1)])
@torch.no_grad()
def test_starts_as_vit_b_16(name, frames, hub):
    hub(VIT_B_16)
    vit = transformers.ViTModel.from_pretrained(VIT_B_16, add_pooling_layer=False, layer_norm_eps=1e-6).eval()
    ours = build_model(name, frames).eval()
    ours.head = torch.nn.Identity()
    picture = torch.rand(1, 3, 32, 32, generator=torch.Generator().manual_seed(0))
    expected = vit(2 * picture - 1, interpolate_pos_encoding=True).last_hidden_state[0, 0]
    still_video = picture[:, :, None].expand(-1, -1, frames, -1, -1)
    torch.testing.assert_close(ours(still_video), expected, atol=1e-3, rtol=1e-3)


@torch.no_grad()
def test_a_large_batch_is_split_without_changing_its_answers(monkeypatch):
    model, videos = TimeSformer(4).eval(), torch.rand(3, 3, 4, 32, 32)
    whole = model(videos)
    monkeypatch.setattr(timesformer, "MOST_SEQUENCES", 5)
    torch.testing.assert_close(model(videos), whole)
