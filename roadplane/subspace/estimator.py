"""DPCP as a scikit-learn estimator."""

# scikit-learn ships no types.
# mypy: allow-subclassing-any

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, OutlierMixin, TransformerMixin
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from roadplane.errors import SettingsError
from roadplane.subspace.budget import Budget
from roadplane.subspace.fitting import fit
from roadplane.subspace.linalg import complement, distances, spectrum
from roadplane.subspace.prepare import unit_columns
from roadplane.subspace.problem import Matrix
from roadplane.subspace.threshold import inlier_threshold


class DPCP(ClassNamePrefixFeaturesOutMixin, TransformerMixin, OutlierMixin, BaseEstimator):
    """Robust subspace fitting and outlier detection by Dual Principal Component Pursuit.

    The subspace passes through the origin. For an affine one, append a constant feature.

    Parameters
    ----------
    codim : the number of normals; the subspace has `n_features - codim` dimensions. Training points
        that span fewer dimensions than that give their own span, with more normals.
    method : any method of `roadplane.subspace.fit`.
    contamination : the share of the training points that `predict` calls outliers, or "auto" to find
        the threshold from their distances.
    max_iter : replaces the method's own limit on iterations.
    random_state : drives RANSAC; the other methods draw nothing.

    Attributes
    ----------
    normals_ : (n_features, codim), orthonormal.
    components_ : (n_features - codim, n_features), an orthonormal basis of the subspace.
    offset_ : the score below which a point is an outlier.
    n_iter_ : the iterations made.
    """

    def __init__(
        self,
        codim: int = 1,
        *,
        method: str = "psgm",
        contamination: float | str = "auto",
        max_iter: int | None = None,
        random_state: Any = 0,
    ) -> None:
        self.codim = codim
        self.method = method
        self.contamination = contamination
        self.max_iter = max_iter
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: object = None) -> "DPCP":
        share = self.contamination
        if share != "auto" and not (isinstance(share, Real) and 0 < float(share) < 1):
            raise SettingsError(f'contamination must be "auto" or between 0 and 1, not {share!r}')
        points = validate_data(self, X, dtype=np.float64, ensure_min_samples=2, ensure_min_features=2)
        result = fit(
            points,
            self._codim_for(points),
            self.method,
            seed=check_random_state(self.random_state).randint(2**31 - 1),
            budget=None if self.max_iter is None else Budget(iterations=self.max_iter),
        )
        self.normals_ = result.normals
        self.components_ = complement(result.normals).T
        self.n_iter_ = result.iterations
        self._n_features_out = len(self.components_)
        sines = self._sines(points)
        if share == "auto":
            self.offset_ = -inlier_threshold(sines[points.any(axis=1)], *result.normals.shape)
        else:
            self.offset_ = -float(np.quantile(sines, 1 - float(share)))
        return self

    def transform(self, X: ArrayLike) -> Matrix:
        """Coordinates in the subspace, as PCA gives."""
        coordinates: Matrix = self._checked(X) @ self.components_.T
        return coordinates

    def score_samples(self, X: ArrayLike) -> Matrix:
        """Minus the sine of each point's angle from the subspace: 0 in it, −1 orthogonal to it."""
        return -self._sines(self._checked(X))

    def decision_function(self, X: ArrayLike) -> Matrix:
        """The score less `offset_`: negative for outliers."""
        return self.score_samples(X) - self.offset_

    def predict(self, X: ArrayLike) -> NDArray[np.int_]:
        """1 for inliers and −1 for outliers."""
        return np.where(self.decision_function(X) < 0, -1, 1)

    def _codim_for(self, points: Matrix) -> int:
        # Redundant features are common in pipelines, and scikit-learn expects an estimator to take them.
        directions, empty = spectrum(unit_columns(points, np.float64))
        too_few = isinstance(self.codim, Integral) and 0 < self.codim < empty < len(directions)
        return empty if too_few else self.codim

    def _checked(self, X: ArrayLike) -> Any:
        check_is_fitted(self)
        return validate_data(self, X, dtype=np.float64, reset=False)

    def _sines(self, points: Matrix) -> Matrix:
        return distances(unit_columns(points, np.float64), self.normals_)
