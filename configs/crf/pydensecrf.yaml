# The reference implementation; needs the `reference` extra.
name: pydensecrf
