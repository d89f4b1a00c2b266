"""Mean-field inference for two labels.

With two labels, a pixel's belief is one number: its vote, P(person) - P(background). Each step sets

    logit = unary + bilateral_weight * B(vote) + spatial_weight * S(vote);  vote = tanh(logit / 2)

where B and S are Gaussian filters K, normalised symmetrically: n K(n vote), with n = K(1) ** -0.5.
The filters are linear, so each keeps its input between steps and takes in only what changed.

Most of an image settles in two steps. Later ones visit only the tiles near a vote that moved, given
to the kernels as spans: uint64 (N, 3) rows of y, first x and end x. Regular sweeps of the whole
image, the last step among them, pick up what the bilateral filter carried further.
"""

import math

import numpy as np

from cosegnet.fusion.lattice import CORNERS, blur, build_lattice, inlined, kernel

# A vote is passed on once it has moved by this share of the last one that was. A fixed amount
# would lose the faint votes of probabilities near 0.5, which the steps amplify.
_TOLERANCE = np.float32(4e-3)
_TILE_HEIGHT, _TILE_WIDTH = 8, 32
_SWEEP_PERIOD = 4
# Taps applied in one sweep over a row, which saves loading and storing the sum for each.
_TAP_GROUP = 4


def mean_field(
    unary: np.ndarray,
    guidance: np.ndarray,
    bilateral_weight: float,
    spatial_weight: float,
    bilateral_sigma: float,
    color_sigma: float,
    spatial_sigma: float,
    iterations: int,
) -> np.ndarray:
    """Return the logits that `iterations` steps reach from the logits `unary`.

    Both are float32 (H, W), and `guidance` is uint8 (H, W, 3). All are contiguous.
    """
    bilateral = _BilateralFilter(guidance, bilateral_sigma, color_sigma)
    spatial = _SpatialFilter(unary.shape, spatial_sigma)
    height, width = unary.shape
    everywhere = np.ones((math.ceil(height / _TILE_HEIGHT), math.ceil(width / _TILE_WIDTH)), bool)
    spans = all_spans = _spans_near(everywhere, spatial.radius, height, width)
    logits = unary.copy()
    votes = np.zeros_like(unary)
    for steps_left in reversed(range(iterations)):
        moved = np.zeros_like(everywhere)
        bilateral.update_votes(spans, logits, votes, moved)
        if spans is all_spans and not moved.any():
            break
        spans = _spans_near(moved, spatial.radius, height, width)
        spatial.update(spans, votes)
        if steps_left % _SWEEP_PERIOD == 0 or not moved.any():
            spans = all_spans
        spatial.write_sum(spans, unary, spatial_weight, logits)
        bilateral.add(spans, bilateral_weight, logits)
    return logits


def spatial_taps(sigma: float, longest_side: int) -> np.ndarray:
    radius = min(math.ceil(3 * sigma), longest_side)
    return np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)


class _BilateralFilter:
    """B, on the permutohedral lattice."""

    def __init__(self, guidance: np.ndarray, position_sigma: float, color_sigma: float) -> None:
        lattice = build_lattice(guidance, position_sigma, color_sigma)
        self.corners, self.weights = lattice.corners, lattice.weights
        self.neighbors = lattice.neighbors
        self.splatted = np.zeros_like(lattice.mass)
        _normalize(self.corners, self.weights, blur(lattice.mass, self.neighbors))

    def update_votes(
        self, spans: np.ndarray, logits: np.ndarray, votes: np.ndarray, moved: np.ndarray
    ) -> None:
        """Bring `votes` up to date with `logits`, take the changes in, and mark their tiles."""
        _splat_changes(spans, logits, votes, self.corners, self.weights, self.splatted, moved)

    def add(self, spans: np.ndarray, weight: float, logits: np.ndarray) -> None:
        """Add weight * B(vote) to `logits`."""
        blurred = blur(self.splatted, self.neighbors) * np.float32(weight)
        _add_slices(spans, self.corners, self.weights, blurred, logits)


class _SpatialFilter:
    """S, as a Gaussian along the rows and then along the columns."""

    def __init__(self, shape: tuple[int, ...], sigma: float) -> None:
        height, width = shape
        gaussian = spatial_taps(sigma, max(shape))
        self.radius = len(gaussian) // 2
        # n is separable too.
        self.row_norm, self.column_norm = (
            np.convolve(np.pad(np.ones(size), self.radius), gaussian, "valid").astype(np.float32)
            ** -0.5
            for size in shape
        )
        self.taps = np.pad(gaussian, (0, -len(gaussian) % _TAP_GROUP)).astype(np.float32)
        self.smoothed_rows = np.zeros((height + len(self.taps), width), np.float32)

    def update(self, spans: np.ndarray, votes: np.ndarray) -> None:
        """Take in the votes. The spans must reach `radius` beyond every one that changed."""
        target = self.smoothed_rows[self.radius :]
        _smooth_rows(spans, votes, self.taps, self.radius, self.row_norm, self.column_norm, target)

    def write_sum(
        self, spans: np.ndarray, unary: np.ndarray, weight: float, logits: np.ndarray
    ) -> None:
        """Set `logits` to unary + weight * S(vote)."""
        source, row_scale = self.smoothed_rows.ravel(), self.row_norm * np.float32(weight)
        _smooth_columns(spans, source, self.taps, row_scale, self.column_norm, unary, logits)


@kernel
def _spans_near(tiles: np.ndarray, radius: int, height: int, width: int) -> np.ndarray:
    """Return spans that cover every pixel within `radius` of a marked tile."""
    rows, columns = tiles.shape
    reach_y, reach_x = -(-radius // _TILE_HEIGHT), -(-radius // _TILE_WIDTH)
    spans = np.empty((height * columns, 3), np.uint64)
    count = 0
    for row in range(rows):
        band = tiles[max(row - reach_y, 0) : row + reach_y + 1]
        start = 0
        for column in range(columns + 1):
            if column < columns and band[:, max(column - reach_x, 0) : column + reach_x + 1].any():
                continue
            if start < column:
                for y in range(row * _TILE_HEIGHT, min((row + 1) * _TILE_HEIGHT, height)):
                    spans[count, 0], spans[count, 1] = y, start * _TILE_WIDTH
                    spans[count, 2] = min(column * _TILE_WIDTH, width)
                    count += 1
            start = column + 1
    return spans[:count]


@inlined
def _vote(logit: np.float32) -> np.float32:
    """Return tanh(logit / 2) to 1e-5, in arithmetic that vectorises, as libm's call does not."""
    one = np.float32(1)
    t = min(abs(logit), np.float32(16)) / np.float32(16)
    odds = one + t * (one + t * (np.float32(1 / 2) + t * (np.float32(1 / 6) + t / np.float32(22))))
    for _ in range(4):
        odds *= odds
    return np.copysign((odds - one) / (odds + one), logit)


@inlined
def _slice(corners: np.ndarray, weights: np.ndarray, values: np.ndarray, x: int) -> np.float32:
    """Interpolate vertex values at one pixel of a row."""
    total = np.float32(0)
    for corner in range(CORNERS):
        total += weights[corner, x] * values[corners[corner, x]]
    return total


@kernel
def _normalize(corners: np.ndarray, weights: np.ndarray, blurred_mass: np.ndarray) -> None:
    """Multiply the weights by n in place, so that splatting and slicing each apply it."""
    height, _, width = weights.shape
    norm = np.empty(width, np.float32)
    for y in range(height):
        row_corners, row_weights = corners[y], weights[y]
        for x in range(width):
            norm[x] = _slice(row_corners, row_weights, blurred_mass, x)
        for x in range(width):
            norm[x] = np.float32(1) / np.sqrt(norm[x])
        for corner in range(CORNERS):
            for x in range(width):
                row_weights[corner, x] *= norm[x]


@kernel
def _add_slices(
    spans: np.ndarray,
    corners: np.ndarray,
    weights: np.ndarray,
    values: np.ndarray,
    logits: np.ndarray,
) -> None:
    for span in range(len(spans)):
        y, start, stop = spans[span, 0], spans[span, 1], spans[span, 2]
        row_corners, row_weights, row = corners[y], weights[y], logits[y]
        for x in range(start, stop):
            row[x] += _slice(row_corners, row_weights, values, x)


@kernel
def _splat_changes(
    spans: np.ndarray,
    logits: np.ndarray,
    votes: np.ndarray,
    corners: np.ndarray,
    weights: np.ndarray,
    splatted: np.ndarray,
    moved: np.ndarray,
) -> None:
    changes = np.empty(logits.shape[1], np.float32)
    for span in range(len(spans)):
        y, start, stop = spans[span, 0], spans[span, 1], spans[span, 2]
        row_corners, row_weights = corners[y], weights[y]
        row_moved = moved[y // np.uint64(_TILE_HEIGHT)]
        for x in range(start, stop):
            changes[x] = _vote(logits[y, x]) - votes[y, x]
        for x in range(start, stop):
            change = changes[x]
            if abs(change) > _TOLERANCE * abs(votes[y, x]):
                votes[y, x] += change
                row_moved[x // np.uint64(_TILE_WIDTH)] = True
                for corner in range(CORNERS):
                    splatted[row_corners[corner, x]] += row_weights[corner, x] * change


@kernel
def _correlate(source: np.ndarray, stride: int, taps: np.ndarray, target: np.ndarray) -> None:
    """Set target[x] to the sum of taps[i] * source[x + i * stride]."""
    for x in range(len(target)):
        target[x] = 0
    for i in range(0, len(taps), _TAP_GROUP):
        a, b = source[i * stride :], source[(i + 1) * stride :]
        c, d = source[(i + 2) * stride :], source[(i + 3) * stride :]
        tap_a, tap_b, tap_c, tap_d = taps[i], taps[i + 1], taps[i + 2], taps[i + 3]
        for x in range(len(target)):
            target[x] += tap_a * a[x] + tap_b * b[x] + tap_c * c[x] + tap_d * d[x]


@kernel
def _smooth_rows(
    spans: np.ndarray,
    votes: np.ndarray,
    taps: np.ndarray,
    radius: int,
    row_norm: np.ndarray,
    column_norm: np.ndarray,
    target: np.ndarray,
) -> None:
    width = votes.shape[1]
    padded = np.zeros(width + len(taps), np.float32)
    inside = padded[radius:]
    for span in range(len(spans)):
        y, start, stop = spans[span, 0], spans[span, 1], spans[span, 2]
        scale = row_norm[y]
        for x in range(width):
            inside[x] = votes[y, x] * column_norm[x] * scale
        _correlate(padded[start:], np.int64(1), taps, target[y][start:stop])


@kernel
def _smooth_columns(
    spans: np.ndarray,
    padded_rows: np.ndarray,
    taps: np.ndarray,
    row_scale: np.ndarray,
    column_norm: np.ndarray,
    unary: np.ndarray,
    logits: np.ndarray,
) -> None:
    width = logits.shape[1]
    for span in range(len(spans)):
        y, start, stop = spans[span, 0], spans[span, 1], spans[span, 2]
        row, scale = logits[y], row_scale[y]
        _correlate(padded_rows[y * np.uint64(width) + start :], width, taps, row[start:stop])
        for x in range(start, stop):
            row[x] = unary[y, x] + row[x] * column_norm[x] * scale
