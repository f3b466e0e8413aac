# Compares with what it saved when it ran without ULMS.
set.seed(8)
n <- 300
frame <- data.frame(matrix(rnorm(n * 40), n), group = factor(sample(letters[1:5], n, TRUE)))
frame$y <- frame$X1 - frame$X2 + rnorm(n)
collinear <- transform(frame, sum = X1 + X2, twice = 2 * X3, none = 0, nearly = X4 + 1e-8 * rnorm(n))
square <- matrix(rnorm(60 * 60), 60)

fitted_model <- function(model) list(coef(summary(model)), coef(model), model$rank, model$qr, effects(model), hatvalues(model))
general <- eigen(square)
symmetric <- eigen(crossprod(square))
results <- list(
    fitted_model(lm(y ~ ., frame)), fitted_model(lm(y ~ ., collinear)),
    fitted_model(glm(y > 0 ~ ., binomial, frame)), fitted_model(glm(y > 0 ~ ., binomial, collinear)),
    qr(square), qr.Q(qr(square)), qr.solve(square, 1:60), qr(square[1:20, ]),
    solve(square), rcond(square), tryCatch(solve(outer(1:20, 1:20, function(i, j) 1 / (i + j))), error = function(e) "refused"),
    general$values, Mod(general$vectors), symmetric$values, abs(symmetric$vectors))

saved <- commandArgs(TRUE)
if (file.exists(saved)) stopifnot(all.equal(results, readRDS(saved), tolerance = 1e-8)) else saveRDS(results, saved)
cat("correct\n")
