"""Failures that the user can put right. The command line prints them as one line."""

from collections.abc import Callable


class InputError(Exception):
    """A path, a setting or a download is wrong, and the job cannot go on."""


class UnreadableFileError(InputError):
    """One file cannot be used. Jobs over many files name it and carry on."""


def attempt[T, E: Exception](work: Callable[[], T], kinds: type[E] | tuple[type[E], ...]) -> T | E:
    """The result or else the error, for passing from one thread or process to another."""
    try:
        return work()
    except kinds as error:
        return error


def unwrapped[T](outcome: T | Exception) -> T:
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


def first_line(error: BaseException) -> str:
    """The gist of a library's error, for quoting in one of ours."""
    return (str(error).strip() or type(error).__name__).splitlines()[0]
