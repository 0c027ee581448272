"""The one exception that means "the input is wrong" rather than "the program is wrong"."""


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and, if there is one, the fix."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)
