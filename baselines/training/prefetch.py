"""Batches made ahead of the step that needs them."""

from concurrent.futures import Future, ThreadPoolExecutor

from baselines.training.devices import World
from baselines.training.task import Batch, Draw, Task


class Prefetcher:
    """Makes the coming steps' batches in threads, on the guess that the stage will stay as it is."""

    def __init__(self, task: Task, seed: int, world: World, threads: int) -> None:
        self._task, self._seed, self._world = task, seed, world
        self._depth = threads + 2
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="batches")
        self._coming: dict[tuple[int, int], Future[Batch]] = {}

    def take(self, step: int) -> Batch:
        """This process's part of a step's batch, at the task's present stage."""
        stage = self._task.stage
        share = self._world.share(self._task.batch_size(stage))
        if not self._task.batches_ahead:
            return self._task.batch(Draw(self._seed, step, stage, share))
        wanted = [(ahead, stage) for ahead in range(step, step + self._depth)]
        for key in self._coming.keys() - wanted:
            self._coming.pop(key).cancel()
        for key in wanted:
            if key not in self._coming:
                self._coming[key] = self._pool.submit(self._task.batch, Draw(self._seed, *key, share))
        return self._coming.pop((step, stage)).result()

    def close(self) -> None:
        """Drop the batches that were not needed."""
        self._pool.shutdown(cancel_futures=True)
