! MATMUL is the compiler's own, so it checks the BLAS.
program matrices
    implicit none
    integer, parameter :: n = 100
    double precision :: a(n, n), b(n, n), c(n, n)
    integer :: i

    call random_number(a)
    call random_number(b)
    a = floor(9 * a) - 4
    b = floor(9 * b) - 4
    call dgemm('T', 'N', n, n, n, 2d0, a, n, b, n, 0d0, c, n)
    if (any(c /= 2 * matmul(transpose(a), b))) error stop 'dgemm is wrong'

    do i = 1, n
        a(i, i) = 512
        a(:i - 1, i) = 0
    end do
    c = matmul(a, b)
    call dtrsm('Left', 'Lower', 'No transpose', 'Non-unit', n, n, 1d0, a, n, c, n)
    if (any(.not. abs(c - b) < 1d-10)) error stop 'dtrsm is wrong'
    print '(a)', 'correct'
end program matrices
