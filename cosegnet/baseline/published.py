"""The two papers' own figures on VAP, in percent. None of them was measured here."""

# Palmero et al., IJCV 118(2), 2016, section 5.3: overlap, at the best don't-care width.
PALMERO = {"hog": 65.0, "hon": 67.5, "naive": 63.9, "random_forest": 78.6, "buys": 67.1}
# Choi et al. 2017, table 1: person IoU in colour, in thermal, and their mean.
CHOI = {
    "fcn_crf": (49.32, 46.92, 48.12),
    "crf_rnn": (69.24, 64.16, 66.70),
    "initial": (73.44, 61.23, 67.34),
    "final": (79.68, 69.91, 74.80),
}
