"""Products of rows with the rows that follow them, in a form that merges across blocks."""

from dataclasses import dataclass

import numpy as np

from fitline.arrays import Matrix


@dataclass(frozen=True, slots=True)
class Lagged:
    """For each kernel k, the sum over lags of `kernels[k, lag]` times the products of rows that far apart."""

    kernels: Matrix
    sums: Matrix
    head: Matrix  # the first and the last rows, as far as the longest lag reaches, transposed
    tail: Matrix

    @classmethod
    def of(cls, vectors: Matrix, kernels: Matrix) -> Lagged:
        reach, rows = kernels.shape[1] - 1, vectors.shape[1]
        sums = np.zeros((len(kernels), len(vectors), len(vectors)))
        for lag in range(min(reach + 1, rows)):
            sums += kernels[:, lag, None, None] * (vectors[:, : rows - lag] @ vectors[:, lag:].T)
        return cls(kernels, sums, vectors[:, :reach].copy(), vectors[:, max(rows - reach, 0) :].copy())

    def merge(self, later: Lagged) -> Lagged:
        reach = self.kernels.shape[1] - 1
        lags = np.add.outer(np.arange(self.tail.shape[1], 0, -1), np.arange(later.head.shape[1]))
        across = self.tail @ (self.kernels[:, np.minimum(lags, reach)] * (lags <= reach)) @ later.head.T
        head, tail = np.hstack([self.head, later.head]), np.hstack([self.tail, later.tail])
        sums = self.sums + later.sums + across
        return Lagged(self.kernels, sums, head[:, :reach], tail[:, max(tail.shape[1] - reach, 0) :])
