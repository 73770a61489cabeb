"""The exception and the warning that nsinfo raises."""


class InputError(ValueError):
    """Input that cannot give a right answer. The message names the cause and the cure."""


class NsinfoWarning(UserWarning):
    """A result carries a serious finding, so its numbers should not be trusted as they are."""
