"""The chance that k samples solve a problem: one of them, or their commonest answer."""

from __future__ import annotations

import math
from functools import lru_cache

import numpy as np
from numpy.typing import ArrayLike

from ..errors import InputError
from .intervals import Estimate
from .problems import Estimator
from .trace import Floats

RESAMPLES = 2000
_AT_ONCE = 250  # Resamples that are held in memory together.


def pass_at_k(n: ArrayLike, correct: ArrayLike, k: ArrayLike) -> float | Floats:
    """The unbiased estimate of the chance that at least one of `k` samples is correct.

    It is ``1 - C(n - correct, k) / C(n, k)`` (Chen et al., 2021). The arguments
    broadcast as in numpy. A benchmark's pass@k is the mean over its problems.

    Parameters
    ----------
    n
        How many samples were drawn for each problem.
    correct
        How many of them were correct.
    k
        How many tries are allowed: at least 1, and at most `n`.

    Returns
    -------
    float or numpy.ndarray
        One estimate for each problem.

    Examples
    --------
    >>> round(rl.pass_at_k(5, 2, k=2), 3)
    0.7
    >>> rl.pass_at_k(16, [0, 1, 8], k=4).round(3).tolist()
    [0.0, 0.25, 0.962]
    """
    try:
        counts = np.broadcast_arrays(*(np.asarray(c, float) for c in (n, correct, k)))
    except (TypeError, ValueError) as error:
        raise InputError(
            f"n, correct and k must each be a count, or one for each problem ({error})."
        ) from None
    estimates = np.vectorize(_estimate, otypes=[float])(*counts)
    return estimates if estimates.ndim else float(estimates)


@lru_cache(maxsize=4096)
def _estimate(n: float, correct: float, k: float) -> float:
    are_whole = all(count % 1 == 0 for count in (n, correct, k))
    if not (are_whole and 0 <= correct <= n and 1 <= k <= n):
        raise InputError(
            f"k={k:g} cannot be estimated from correct={correct:g} of n={n:g} samples. "
            "Give whole numbers, with k from 1 to n and no more correct than n."
        )
    draws = math.comb(int(n), int(k))
    return (draws - math.comb(int(n - correct), int(k))) / draws


@lru_cache(maxsize=4096)
def majority_at_k(answers: tuple[tuple[int, float], ...], n: int, k: int) -> float:
    """The chance that the commonest answer among `k` of `n` samples is right.

    `answers` has each answer's number of samples and its score. The other samples have
    no answer, and no vote. A tie is drawn by lot.
    """
    chance = 0.0
    for i, (size, score) in enumerate(answers):
        rivals = [other for j, (other, _) in enumerate(answers) if j != i]
        for votes in range(1, min(size, k) + 1) if score else ():
            chance += score * _wins(votes, size, rivals, n, k)
    return min(chance, 1.0)


def _wins(votes: int, size: int, rivals: list[int], n: int, k: int) -> float:
    """The chance that an answer of `size` samples wins with just so many votes.

    Each sample is taken with the chance k/n, given that k are. The answers' votes are
    then independent, and their sum is a convolution.
    """
    from scipy.signal import convolve2d

    share, rest = k / n, k - votes
    rivals = [rival for rival in rivals if rival >= votes]
    # The chances that no rival has more, by the rivals that tie and the samples taken.
    ways = _binomial(n - size - sum(rivals), share)[None]
    for rival in rivals:
        kernel = np.zeros((2, votes + 1))
        kernel[0, :votes] = _binomial(rival, share)[:votes]
        kernel[1, votes] = _binomial(rival, share)[votes]
        ways = convolve2d(ways, kernel)[:, : rest + 1]
    won = (ways[:, rest : rest + 1].sum(axis=1) / np.arange(1, len(ways) + 1)).sum()
    return float(won * _binomial(size, share)[votes] / _binomial(n, share)[k])


@lru_cache(maxsize=4096)
def _binomial(n: int, share: float) -> Floats:
    """The chances of taking 0 to `n` samples."""
    from scipy.stats import binom

    return np.asarray(binom.pmf(np.arange(n + 1), n, share))


def pass_rates(chances: Floats, level: float) -> list[Estimate]:
    """The mean at each k of (seeds, problems, ks) chances to solve a problem.

    The Bayesian bootstrap adds half a problem that is never solved and half a one that
    always is, as Jeffreys does. Without them a curve that reaches 1 would have no band.
    """
    by_problem, by_seed = chances.mean(axis=0), chances.mean(axis=1)
    # Equal problems share one weight, so the cost does not grow with their number.
    kinds, counts = np.unique(by_problem, axis=0, return_counts=True)
    kinds = np.vstack([kinds, np.zeros_like(kinds[0]), np.ones_like(kinds[0])])
    rng, shape = np.random.default_rng(0), [*counts, 0.5, 0.5]
    weights = (rng.dirichlet(shape, _AT_ONCE) for _ in range(RESAMPLES // _AT_ONCE))
    # Unlike `@`, einsum starts no BLAS threads, which multiply the CPU time.
    resampled = np.vstack([np.einsum("rp,pk->rk", some, kinds) for some in weights])
    means, tail = by_problem.mean(axis=0), (1 - level) / 2
    low, high = np.quantile(resampled, [tail, 1 - tail], axis=0)
    bands = map(Estimate, means, np.minimum(low, means), np.maximum(high, means))
    each = zip(bands, by_seed.T, strict=True)
    return [Estimator(level=level).with_seeds(band, [s], (0, 1)) for band, s in each]
