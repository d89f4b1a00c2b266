"""Failures that the user can put right. The command line prints them as one line."""


class InputError(Exception):
    """A path, a setting or a download is wrong, and the job cannot go on."""


class UnreadableFileError(InputError):
    """One file cannot be used. Jobs over many files name it and carry on."""


def first_line(error: BaseException) -> str:
    """The gist of a library's error, for quoting in one of ours."""
    return (str(error).strip() or type(error).__name__).splitlines()[0]
