"""What a training region is, by equation 6."""

OBJECT, UNKNOWN, SUBJECT = 0, -1, 1


def tag(overlap: float, object_overlap: float, subject_overlap: float) -> int:
    """
    >>> [tag(overlap, 0.1, 0.6) for overlap in (0.1, 0.11, 0.59, 0.6)]
    [0, -1, -1, 1]
    """
    if overlap <= object_overlap:
        return OBJECT
    return SUBJECT if overlap >= subject_overlap else UNKNOWN
