"""threadpoolctl still finds and steers NumPy's own BLAS."""

import numpy as np
from threadpoolctl import threadpool_info, threadpool_limits

a, b = np.random.default_rng(3).integers(-4, 5, (2, 90, 90))
for limit in (2, 1):
    with threadpool_limits(limit, user_api="blas"):
        assert np.array_equal(a.astype(float) @ b.astype(float), a @ b)
        pools = [pool for pool in threadpool_info() if pool["user_api"] == "blas"]
        assert pools and all(pool["num_threads"] == limit for pool in pools), pools
print("correct")
