"""A stream inside a torch DataLoader, wrapped as the docs show."""

import pytest
import torch
from torch.utils.data import DataLoader, IterableDataset

from pathtracker import Settings, generate, stream

SETTINGS = Settings(2, 8)
WAYS = [{}, {"num_workers": 1}, {"num_workers": 1, "persistent_workers": True}]


class Fresh(IterableDataset):
    def __init__(self, **options):
        self.options = options

    def __iter__(self):
        for batch in stream(SETTINGS, batch_size=4, **self.options):
            yield "".join(batch.ids)


def passes(count, way, **options):
    torch.manual_seed(0)
    loader = DataLoader(Fresh(**options), batch_size=None, **way)
    return [next(iter(loader)) for _ in range(count)]


def first_of(split):
    return "".join(generate(SETTINGS, 4, split).ids)


@pytest.mark.parametrize("way", WAYS)
def test_each_pass_gets_new_videos_and_the_same_seed_gives_the_same_passes(way):
    three = passes(3, way)
    assert len(set(three)) == 3 and passes(3, way) == three


def test_first_passes_and_streams_outside_a_loader_keep_their_videos(monkeypatch):
    torch.manual_seed(0)
    worker_seed = torch.empty((), dtype=torch.int64).random_().item()  # As a loader draws it.
    assert passes(1, WAYS[0]) == [first_of("fresh")]
    assert passes(1, WAYS[1]) == passes(1, WAYS[2]) == [first_of(f"fresh/worker 0/{worker_seed}")]
    monkeypatch.setenv("RANK", "1")
    dataset = Fresh()
    assert [next(iter(dataset)) for _ in range(2)] == [first_of("fresh")] * 2


# Forked, as a fork server would keep the first RANK that it saw, which under torchrun never changes.
@pytest.mark.parametrize("way", [{}, {"num_workers": 1, "multiprocessing_context": "fork"}])
def test_processes_that_are_seeded_alike_get_different_videos(monkeypatch, way):
    sharded, by_rank = passes(1, way, shard=1, shards=2), []
    for rank in "012":
        monkeypatch.setenv("RANK", rank)
        by_rank += passes(2, way)
    assert len(set(by_rank)) == 6
    assert passes(1, way, shard=1, shards=2) == sharded


@pytest.mark.parametrize("way", WAYS[:2])
def test_a_loader_and_dataset_that_are_made_anew_for_each_pass_get_new_videos(way):
    def run():
        torch.manual_seed(0)
        return [next(iter(DataLoader(Fresh(), batch_size=None, **way))) for _ in range(3)]

    three = run()
    assert len(set(three)) == 3 and run() == three


def test_seeding_torch_before_each_pass_does_not_repeat_the_videos():
    loader, seen = DataLoader(Fresh(), batch_size=None), set()
    for epoch in range(3):
        torch.manual_seed(epoch)
        seen.add(next(iter(loader)))
    assert len(seen) == 3
