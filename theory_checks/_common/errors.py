"""The one exception that means "the input is wrong" rather than "the program is wrong"."""


class InputError(ValueError):
    """Bad input. The message is one line that names the cause and, if there is one, the fix."""


def require(condition: object, message: str) -> None:
    if not condition:
        raise InputError(message)


def describe(error: BaseException) -> str:
    """An exception from a user's code, as one short line."""
    return " ".join(f"{type(error).__name__}: {error}".split())[:300]
