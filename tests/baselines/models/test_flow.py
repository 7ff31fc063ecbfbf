import numpy as np
import torch
from scipy import ndimage
from skimage import registration

from baselines.models.flow import FlowChannels, tv_l1
from pathtracker.stimuli.generator import generate
from pathtracker.stimuli.settings import Settings


def scikit_image_flow(first, second):
    pairs = zip(first, second, strict=True)
    return np.stack([registration.optical_flow_tvl1(a, b, tol=0, dtype=a.dtype) for a, b in pairs])


def test_matches_scikit_image_and_finds_a_known_shift():
    first = ndimage.gaussian_filter(np.random.default_rng(0).random((3, 32, 32)), (0, 1.5, 1.5)) * 4
    second = ndimage.shift(first, (0, 0.6, -0.4), mode="nearest")
    flow = tv_l1(torch.tensor(first), torch.tensor(second)).numpy()
    np.testing.assert_allclose(flow, scikit_image_flow(first, second), atol=1e-6)
    np.testing.assert_allclose(np.median(flow, axis=(0, 2, 3)), [0.6, -0.4], atol=0.05)


def test_channels_of_real_videos_match_scikit_image():
    made = generate(Settings(frames=8), 2)
    videos = torch.tensor(made.videos).permute(0, 4, 1, 2, 3) / 255
    channels = FlowChannels()(videos).numpy()
    for video, ours in zip(videos.numpy(), channels, strict=True):
        expected = scikit_image_flow(video[1, :-1], video[1, 1:]).swapaxes(0, 1)
        assert np.abs(expected).max() > 0.3
        np.testing.assert_allclose(ours[:2, :-1], expected, atol=1e-2)
        assert not ours[:2, -1].any()
        assert set(np.unique(ours[2])) == {-1, 0, 0.5, 1}
