# Products, solves and factorisations, checked without BLAS.
using LinearAlgebra, Random

product(a, b) = [sum(a[i, k] * b[k, j] for k in axes(a, 2)) for i in axes(a, 1), j in axes(b, 2)]
distance(x, y) = maximum(abs, x - y) / maximum(abs, y)

function errors(T, n)
    random = Xoshiro(n)
    a, b = randn(random, T, n, n) + n * I, randn(random, T, n, n + 3)
    positive = Hermitian(product(a', a))
    factor = Matrix(cholesky(positive).U)
    values, vectors = eigen(positive)
    parts = svd(b)
    return [
        distance(a * b, product(a, b)),
        distance(a' * a, Matrix(positive)),
        distance(product(a, a \ b), b),
        distance(product(triu(a), UpperTriangular(a) \ b), b),
        distance(product(factor', factor), Matrix(positive)),
        distance(product(Matrix(positive), vectors), vectors .* values'),
        distance(product(parts.U .* parts.S', parts.Vt), b),
        distance([dot(a, a)], [sum(abs2, a)]),
    ]
end

tasks = [Threads.@spawn errors(T, 90) for T in (Float64, ComplexF64)]
println(all(task -> all(<(1e-12), fetch(task)), tasks) ? "correct" : "WRONG")
