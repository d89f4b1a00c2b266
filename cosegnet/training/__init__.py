"""The outer loop, and all that lets a long run be resumed, shared out and followed."""
