rand("state", 6);
a = randi([-4 4], 120, 90);
b = randi([-4 4], 90, 70);
without_blas = @(x, y) squeeze(sum(x .* reshape(y, [1 size(y)]), 2));

assert(a * b, without_blas(a, b));
assert(a' * a, without_blas(a', a));
spd = without_blas(a', a) + 500 * eye(90);
assert(spd \ without_blas(spd, b), b, 1e-9);
disp("correct");
