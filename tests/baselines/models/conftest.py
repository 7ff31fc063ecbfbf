import pytest

from pathtracker.support.errors import UserError


@pytest.fixture(scope="session")
def hub():
    """A model's tensors from the Hugging Face Hub; skips where they cannot be had."""
    import huggingface_hub  # noqa: F401  A missing extra must fail, not pass for a failed download.

    from baselines.models.feedforward import hub_weights

    def fetch(repository):
        try:
            return hub_weights(repository)
        except UserError as error:
            pytest.skip(str(error))

    return fetch
