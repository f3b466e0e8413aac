set.seed(5)
a <- matrix(as.numeric(sample(-4:4, 120 * 90, TRUE)), 120)
b <- matrix(as.numeric(sample(-4:4, 90 * 70, TRUE)), 90)
without_blas <- function(x, y) apply(y, 2, function(column) colSums(t(x) * column))

stopifnot(a %*% b == without_blas(a, b), crossprod(a) == without_blas(t(a), a))
system <- without_blas(t(a), a) + diag(500, 90)
stopifnot(abs(solve(system, without_blas(system, b)) - b) < 1e-9)
cat("correct\n")
