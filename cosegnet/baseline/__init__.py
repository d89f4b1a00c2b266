"""Palmero et al. 2016: regions from depth, four descriptors, mixtures and stacked fusion."""
