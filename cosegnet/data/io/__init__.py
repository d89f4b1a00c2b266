"""Listing, decoding and scaling images, videos and depth maps."""
