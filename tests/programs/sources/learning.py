"""scikit-learn recovers a planted model and planted clusters."""

import numpy as np
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge

rng = np.random.default_rng(2)
x, weights = rng.standard_normal((400, 60)), rng.standard_normal(60)
assert np.allclose(Ridge(alpha=1e-9).fit(x, (x * weights).sum(axis=1)).coef_, weights)

assert np.isclose(PCA(svd_solver="covariance_eigh").fit(x).explained_variance_.sum(), x.var(0, ddof=1).sum())

groups = np.arange(400) % 3
labels = KMeans(3, n_init=2, random_state=0).fit_predict(x + 50 * groups[:, None])
assert len(set(labels)) == 3 and np.array_equal(labels, labels[groups])
print("correct")
