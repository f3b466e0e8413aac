randn("state", 2);
a = randn(60);
x = randn(60, 3);
tall = randn(90, 60);

assert(a \ (a * x), x, 1e-9);
assert(triu(a + 9 * eye(60)) \ (triu(a + 9 * eye(60)) * x), x, 1e-9);
assert(tall \ (tall * x), x, 1e-9);
% The shortest solution shares a repeated column's weight equally.
assert([tall, tall(:, 1)] \ (tall * x), [x(1, :) / 2; x(2:end, :); x(1, :) / 2], 1e-9);
assert(inv(a) * a, eye(60), 1e-9);
[vectors, values] = eig(a);
assert(a * vectors, vectors * values, 1e-9);
[vectors, values] = eig(a + a', tall' * tall);
assert((a + a') * vectors, tall' * tall * vectors * values, 1e-9);

warning("error", "Octave:nearly-singular-matrix");
try
  (eye(60) - triu(ones(60), 1) + 1e-30 * a) \ x;
  disp("no warning");
catch
  disp("correct");
end
