"""Fitting the network and the trust to one round's labels."""
