"""Buys et al. 2014: people from one depth image, by a forest that learns from rendered ones."""
