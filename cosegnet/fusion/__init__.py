"""The fused unary, the fused guidance and the fully connected CRF."""

from cosegnet.fusion.crf import dense_crf

__all__ = ["dense_crf"]
