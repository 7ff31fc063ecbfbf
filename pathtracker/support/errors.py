"""The one exception that means "the user can fix this"."""


class UserError(ValueError):
    """A mistake in what was asked for. The command prints its message with no traceback."""
