# Our own two-label kernel.
name: compiled
