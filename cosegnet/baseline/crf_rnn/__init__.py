"""Zheng et al., "Conditional Random Fields as Recurrent Neural Networks", ICCV 2015."""
