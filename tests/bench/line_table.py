"""The lines that lines.py times. Sizes are such that 16 server cores take about a second."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Line:
    name: str
    order: int  # `n` in the code
    setup: str  # makes the inputs
    code: str
    port: str = ""  # the same for CUDA tensors, if that is worth the copies; see port.py
    answer: str = "result"  # what is compared, by magnitude, so that signs of vectors do not count
    tolerance: float = 1e-6

    @property
    def language(self) -> str:
        return "R" if self.name.startswith("R.") else "python"


SINGLE = 1e-3
SQUARE, SYMMETRIC = "a = general(n, n)", "a = definite(n)"
SYSTEM = "a = general(n, n); b = general(n, 10)"
TALL = "x = general(n, n // 4); y = general(n, 1)"
R_TALL = "x <- general(n, n %/% 4)"

# fmt: off
LINES = [
    Line("numpy.matmul", 7000, "a = general(n, n); b = general(n, n)", "a @ b", "a @ b"),
    Line("numpy.solve", 7000, SYSTEM, "np.linalg.solve(a, b)", "torch.linalg.solve(a, b)"),
    Line("numpy.inv", 5000, SQUARE, "np.linalg.inv(a)", "torch.linalg.inv(a)"),
    Line("numpy.cholesky", 7000, SYMMETRIC, "np.linalg.cholesky(a)", "torch.linalg.cholesky(a)"),
    Line("numpy.qr", 3500, SQUARE, "np.linalg.qr(a)", "torch.linalg.qr(a)"),
    Line("numpy.eigh", 3500, SYMMETRIC, "np.linalg.eigh(a)", "torch.linalg.eigh(a)"),
    Line("numpy.svd", 2500, SQUARE, "np.linalg.svd(a)", "svd(a)"),
    Line("numpy.eigvalsh", 4096, SYMMETRIC, "np.linalg.eigvalsh(a)", "torch.linalg.eigvalsh(a)"),
    Line("numpy.slogdet", 6000, SQUARE, "np.linalg.slogdet(a)", "torch.linalg.slogdet(a)"),
    Line("numpy.lstsq", 8000, TALL, "np.linalg.lstsq(x, y)[0]", "torch.linalg.lstsq(x, y).solution"),
    Line("numpy.eig", 2000, SQUARE, "np.linalg.eig(a)", "torch.linalg.eig(a)",
         answer="np.sort(abs(result[0])), np.sort(abs(result[1][0]))"),
    Line("numpy.cov", 10000, "x = general(n, n // 2)", "np.cov(x, rowvar=False)", "torch.cov(x.T)"),
    Line("numpy.matvec", 10000, "a = general(n, n // 2); v = general(n // 2, 1)", "a @ v"),
    Line("scipy.solve", 6000, SYSTEM, "scipy.linalg.solve(a, b)", "torch.linalg.solve(a, b)"),
    Line("scipy.inv", 4500, SQUARE, "scipy.linalg.inv(a)", "torch.linalg.inv(a)"),
    Line("scipy.cho_solve", 6000, "a = definite(n); b = general(n, n // 4)",
         "scipy.linalg.cho_solve(scipy.linalg.cho_factor(a), b)",
         "torch.cholesky_solve(b, torch.linalg.cholesky(a))"),
    Line("scipy.eigh_subset", 3500, SYMMETRIC, "scipy.linalg.eigh(a, subset_by_index=(0, 49))",
         "[part[..., :50] for part in torch.linalg.eigh(a)]"),
    Line("scipy.eigh_general", 2500, "a = definite(n); b = definite(n)", "scipy.linalg.eigh(a, b)",
         "eigh_general(a, b)"),
    Line("scipy.expm", 3000, "a = general(n, n) / n**0.5", "scipy.linalg.expm(a)",
         "torch.linalg.matrix_exp(a)"),
    Line("sklearn.ridge", 10000, "x = general(n, n // 2); y = general(n, 2)",
         "sklearn.linear_model.Ridge().fit(x, y).coef_", "ridge(x, y)"),
    Line("sklearn.pca", 10000, "x = general(n, n // 4)",
         "sklearn.decomposition.PCA(50, svd_solver='covariance_eigh').fit(x).components_",
         "torch.linalg.eigh(torch.cov(x.T)).eigenvectors[:, -50:].flip(1).T"),
    Line("sklearn.kernel_ridge", 6000, "x = general(n, 200); y = general(n, 2)",
         "sklearn.kernel_ridge.KernelRidge(kernel='rbf').fit(x, y).dual_coef_", "kernel_ridge(x, y)"),
    Line("torch.matmul", 8192, "a = tensor(general(n, n)).float()", "a @ a", "a @ a", tolerance=SINGLE),
    Line("torch.solve", 6000, "a = tensor(general(n, n)); b = tensor(general(n, 10))",
         "torch.linalg.solve(a, b)", "torch.linalg.solve(a, b)"),
    Line("torch.eigh", 3000, "a = tensor(definite(n))", "torch.linalg.eigh(a)", "torch.linalg.eigh(a)"),
    Line("torch.bmm", 2000, "a = tensor(general(8 * n, n)).float().view(8, n, n)", "torch.bmm(a, a)",
         "torch.bmm(a, a)", tolerance=SINGLE),
    Line("R.solve", 4000, "a <- general(n, n)", "solve(a)"),
    Line("R.chol2inv", 5000, "a <- definite(n)", "chol2inv(chol(a))"),
    Line("R.crossprod", 10000, "x <- general(n, n %/% 2)", "crossprod(x)"),
    Line("R.prcomp", 8000, R_TALL, "prcomp(x)", answer="result[c('sdev', 'rotation', 'x')]"),
    Line("R.eigen", 3000, "a <- definite(n)", "eigen(a, symmetric = TRUE)"),
    Line("R.lm", 8000, "x <- general(n, n %/% 8); y <- general(n, 1)", "lm.fit(x, y)",
         answer="result$coefficients"),
]

# These read one matrix again and again, or change it too often for that to gain. They run only if named.
SOLVER = "scipy.sparse.linalg"
STEPPING = "a = general(n, n); v = general(n, 1)[:, 0]"
LOOPS = [
    Line("iterative.cg", 18000, "a = definite(n); a[np.diag_indices(n)] -= 1.15 * n**0.5; b = a[0] + 1",
         f"{SOLVER}.cg(a, b, rtol=0, maxiter=200)[0]"),
    Line("iterative.eigsh", 10000, "a = definite(n); v = general(n, 1)[:, 0]",
         f"{SOLVER}.eigsh(a, 6, v0=v, tol=1e-5, return_eigenvectors=False)"),
    Line("iterative.lsqr", 14000, "a = general(n, n // 2); b = general(n, 1)[:, 0]",
         f"{SOLVER}.lsqr(a, b, atol=1e-12, btol=1e-12)[0]"),
    Line("iterative.lobpcg", 10000, "a = definite(n); x = general(n, 8)",
         f"{SOLVER}.lobpcg(a, x.copy(), maxiter=40)[0]", tolerance=1e-4),
    Line("iterative.lu_solve", 10000,
         "lu = scipy.linalg.lu_factor(general(n, n).T, True); bs = general(30, n)",
         "[scipy.linalg.lu_solve(lu, b) for b in bs]"),
    Line("iterative.logistic", 30000,
         "x = general(n, n // 6); y = x.sum(1) + n**0.5 / 4 * general(n, 1)[:, 0] > 0; "
         "x *= np.logspace(0, -1, n // 6)",
         "sklearn.linear_model.LogisticRegression(C=10, tol=1e-8, max_iter=200).fit(x, y).coef_",
         tolerance=SINGLE),
    Line("iterative.random_svd", 20000, "x = general(n, n // 4)",
         "sklearn.utils.extmath.randomized_svd(x, 50, random_state=0)[1]"),
    Line("iterative.nmf", 12000, "x = general(n, 2 * n // 3); x += 0.5",
         "sklearn.decomposition.NMF(16, init='random', tol=0, max_iter=30, random_state=0)"
         ".fit(x).components_"),
    Line("changing.all_each", 8200, STEPPING, "stepping(a, v, 10, 1, np.s_[:])"),
    Line("changing.all_fifth", 8200, STEPPING, "stepping(a, v, 30, 5, np.s_[:])"),
    Line("changing.one_each", 8200, STEPPING, "stepping(a, v, 100, 1, np.s_[70, 90])"),
    Line("changing.one_fifth", 8200, STEPPING, "stepping(a, v, 100, 5, np.s_[70, 90])"),
]
# fmt: on
