from dataclasses import replace

import numpy as np
import pytest
import torch
from torchvision import ops

from baselines.detection.boxes import overlap
from baselines.mot import Rows, SceneSettings
from baselines.mot.mo3tr.architecture import HISTORY, SIZES
from baselines.mot.mo3tr.detr import REPOSITORY, load_detr
from baselines.mot.mo3tr.inference import input_size, publicly_detected, track
from baselines.mot.mo3tr.losses import class_loss
from baselines.mot.mo3tr.network import MO3TR
from baselines.mot.mo3tr.temporal import TemporalLayer
from baselines.mot.mo3tr.tracks import Tracks
from baselines.mot.scenes import draw_scenes

FRAMES = draw_scenes(SceneSettings(frames=4), np.random.default_rng(0), 1)[0].render()


def small(**changes):
    torch.manual_seed(0)
    return MO3TR(replace(SIZES["small"], **changes)).eval()


def advance(tracks, keep=(), start=0):
    """One frame in which the tracks with the ids in `keep` are found, and `start` new ones."""
    output = tracks.run_network(torch.from_numpy(FRAMES[:1]))
    found = np.zeros(output.embeddings.shape[:2], bool)
    found[0, tracks.slot] = np.isin(tracks.ids, keep)
    found[0, output.slots : output.slots + start] = True
    tracks.append(output, found)
    return output


@pytest.fixture
def tracks():
    with torch.no_grad():
        yield Tracks(small(), np.array([HISTORY]))


def test_a_miss_leaves_a_blank_slot_in_a_right_aligned_history(tracks):
    first = advance(tracks, start=1)
    advance(tracks, start=1)
    last = advance(tracks, keep=[1, 2])
    assert tracks.filled[:, -4:].astype(int).tolist() == [[0, 1, 0, 1], [0, 0, 1, 1]]
    assert not tracks.embeddings[0, -2].any() and not tracks.embeddings[:, :-3].any()
    assert torch.equal(tracks.embeddings[0, -3], first.embeddings[0, 0])
    assert torch.equal(tracks.embeddings[:, -1], last.embeddings[0, :2])


def test_a_hidden_track_resumes_with_its_id_and_ends_after_30_misses(tracks):
    advance(tracks, start=2)
    for _ in range(29):
        advance(tracks)
    assert tracks.ids.tolist() == [1, 2]
    advance(tracks, keep=[2])
    assert tracks.ids.tolist() == [2] and tracks.filled[0].tolist() == [False] * 29 + [True]


def test_ids_are_never_reused(tracks):
    tracks.lengths[:] = 1
    advance(tracks, start=3)
    advance(tracks, keep=[1], start=1)
    assert tracks.ids.tolist() == [1, 4]
    advance(tracks)
    assert not len(tracks.ids)
    advance(tracks, start=2)
    assert tracks.ids.tolist() == [5, 6]


@pytest.mark.parametrize("anchored", [True, False])
@torch.no_grad()
def test_a_videos_result_does_not_depend_on_its_batch(anchored):
    network, logits = small(anchored=anchored), []
    for starts in ([2], [5, 2, 0]):
        tracks = Tracks(network, np.full(len(starts), HISTORY))
        frames = torch.from_numpy(FRAMES[[0] if len(starts) == 1 else [1, 0, 2]])
        tracks.append(tracks.run_network(frames), np.arange(16) < np.array(starts)[:, None])
        output = tracks.run_network(frames)
        own = output.layers.logits[-1, starts.index(2)]
        logits.append(torch.cat([own[:2], own[output.slots :]]))
    torch.testing.assert_close(*logits)


def test_temporal_attention_is_ordinary_multi_head_attention():
    torch.manual_seed(0)
    layer, query, slots = TemporalLayer(32, 4, 16, 0), torch.randn(5, 32), torch.randn(5, HISTORY, 32)
    q, k, v = (
        x.unflatten(-1, (4, 8)).transpose(1, 2)
        for x in (layer.q_proj(query[:, None]), layer.k_proj(slots), layer.v_proj(slots))
    )
    recalled = torch.nn.functional.scaled_dot_product_attention(q, k, v).flatten(1)
    torch.testing.assert_close(
        layer(query, slots, 0.0), layer.feed_forward(layer.norm(query + layer.out_proj(recalled)))
    )


def test_overlaps_and_the_focal_loss_agree_with_torchvision():
    torch.manual_seed(0)
    boxes = torch.rand(50, 4) + 0.01
    corners = ops.box_convert(boxes, "cxcywh", "xyxy")
    expected = ops.box_iou(corners, corners), ops.generalized_box_iou(corners, corners)
    torch.testing.assert_close(overlap(boxes[:, None], boxes), expected)
    logits, targets = 3 * torch.randn(50), torch.randint(2, (50,)).float()
    torch.testing.assert_close(class_loss(logits, targets, 0.25), 2 * ops.sigmoid_focal_loss(logits, targets))


def test_a_public_detection_vouches_for_one_nearby_box():
    new = torch.tensor(
        [[0.5, 0.5, 0.1, 0.1], [0.51, 0.5, 0.1, 0.1], [0.2, 0.2, 0.1, 0.1], [0.9, 0.9, 0.1, 0.1]]
    )
    given = torch.tensor([[0.5, 0.5, 0.1, 0.1], [0.27, 0.2, 0.1, 0.1]])
    assert publicly_detected(new, given, (100, 100), by_iou=True).tolist() == [True, False, False, False]
    assert publicly_detected(new, given, (100, 100), by_iou=False).tolist() == [True, False, True, False]
    assert not publicly_detected(new, given[:0], (100, 100), by_iou=False).any()


def test_public_detections_veto_new_tracks_but_not_old_ones():
    network = small(piq=False)
    network.heads.classes.bias.data[1] = 50  # every query finds an object, at its reference box
    given = Rows.of([2], -1, [[8, 8, 16, 16]])
    (rows,) = track(network, FRAMES[:, None], [(128, 128)], public=[given], by_iou=True)
    assert (rows.frames.tolist(), rows.ids.tolist()) == ([2, 3, 4], [1, 1, 1])
    np.testing.assert_allclose(rows.boxes, [[8, 8, 16, 16]] * 3, atol=1e-3)


def test_the_papers_size_has_the_papers_parameter_counts():
    with torch.device("meta"):
        network = MO3TR(SIZES["paper"])
    parts = (network.encoder.layers, network.temporal, network.spatial)
    assert [round(sum(p.numel() for p in part.parameters()) / 1e6, 1) for part in parts] == [7.9, 1.6, 9.5]
    assert input_size((1920, 1080), 800) == (1336, 752) and input_size((640, 480), 800) == (1064, 800)


@torch.no_grad()
def test_the_papers_size_gives_detrs_detections_on_a_first_frame():
    import transformers
    from skimage import data

    try:
        detr = transformers.DetrForObjectDetection.from_pretrained(REPOSITORY).eval()
    except OSError as error:
        pytest.skip(f"{REPOSITORY} cannot be downloaded: {error}")
    network = MO3TR(SIZES["paper"]).eval()
    load_detr(network)
    image = np.ascontiguousarray(data.astronaut()[:448:2, ::2])
    processor = transformers.DetrImageProcessor(do_resize=False)
    theirs = detr(**processor(image, return_tensors="pt"))
    person = theirs.logits[0].softmax(-1)[:, detr.config.label2id["person"]]

    ours = Tracks(network, np.array([HISTORY])).run_network(torch.from_numpy(image[None])).layers
    torch.testing.assert_close(ours.logits[-1, 0].sigmoid(), person, atol=1e-3, rtol=0)
    torch.testing.assert_close(ours.boxes[-1], theirs.pred_boxes, atol=1e-3, rtol=0)
    (rows,) = track(network, [image[None]], [(256, 224)])
    expected = ops.box_convert(theirs.pred_boxes[0, person > 0.5], "cxcywh", "xywh") * torch.tensor(
        [256, 224] * 2
    )
    assert len(rows)
    np.testing.assert_allclose(rows.boxes, expected, atol=0.1)
