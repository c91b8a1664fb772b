"""The one error that users are meant to see."""


class InputError(ValueError):
    """Bad input or settings. The message names the cause and the remedy; commands exit 2."""
