#include "dispatch/lapack/steps/reflectors.h"

#include "dispatch/lapack/steps/checks.h"

enum { NARROWEST_PANEL = 32, WIDEST_PANEL = 1024 };

/* The product of a panel's reflectors is I - V inverse(M) D V', where D holds tau, and M is the identity plus
 * what D V' V has above its diagonal. Unlike larft's form, M needs no loop over the columns. */
struct panel {
    struct array v, m, tau;
};

static int64_t panel_width(const struct factor *q)
{
    return smaller(divide_up(q->a.cols, 4 * NARROWEST_PANEL) * NARROWEST_PANEL, WIDEST_PANEL);
}

static struct panel panel_at(struct lapack_job *job, const struct factor *q, int64_t first)
{
    int64_t width = smaller(panel_width(q), q->a.cols - first), rows = q->a.rows - first;
    struct array stored = part_of(q->a, first, first, rows, width), v = new_array(job, rows, width);
    copy_triangle(job, (struct triangle){stored, 'L', 'U'}, rows_of(v, 0, width));
    copy_into(job, rows_of(stored, width, rows - width), 'N', rows_of(v, width, rows - width));
    struct panel panel = {v, product_of(job, v, 'C', v), rows_of(q->extra, first, width)};
    scale_into(job, 'L', panel.tau, panel.m, panel.m);
    return panel;
}

static void apply_panel(struct lapack_job *job, const struct panel *panel, char trans, struct array b)
{
    struct array w = product_of(job, panel->v, 'C', b);
    if (trans == 'N')
        scale_into(job, 'L', panel->tau, w, w);
    solve_triangle(job, (struct triangle){panel->m, 'U', 'U'}, trans == 'N' ? 'N' : 'C', w);
    if (trans != 'N')
        scale_into(job, 'L', copy_of(job, panel->tau, 'C'), w, w);
    product_into(job, -1, panel->v, 'N', w, 1, b);
}

void apply_reflectors(struct lapack_job *job, const struct factor *q, char trans, struct array b)
{
    int64_t width = panel_width(q), count = divide_up(q->a.cols, width);
    for (int64_t i = 0; i < count && !job->refusal; i++) {
        int64_t first = (trans == 'N' ? count - 1 - i : i) * width;
        size_t mark = job->bytes;
        struct panel panel = panel_at(job, q, first);
        apply_panel(job, &panel, trans, rows_of(b, first, b.rows - first));
        job->bytes = mark;
    }
}

void expand_reflectors(struct lapack_job *job, const struct factor *q, struct array a)
{
    int64_t width = panel_width(q), k = q->a.cols;
    clear(job, part_of(a, 0, k, k, a.cols - k));
    set_identity(job, part_of(a, k, k, a.rows - k, a.cols - k));
    for (int64_t first = (k - 1) / width * width; first >= 0 && !job->refusal; first -= width) {
        size_t mark = job->bytes;
        struct panel panel = panel_at(job, q, first);
        clear(job, part_of(a, 0, first, first, panel.v.cols));
        set_identity(job, part_of(a, first, first, panel.v.rows, panel.v.cols));
        apply_panel(job, &panel, 'N', part_of(a, first, first, panel.v.rows, a.cols - first));
        job->bytes = mark;
    }
}

struct qr reflect(struct lapack_job *job, struct array a, struct array tau)
{
    take_step(job, (struct step){STEP_GEQRF, a.element, .m = a.rows, .n = a.cols, .a = a.matrix,
                                 .vector = tau.matrix.data});
    return qr_in(a, tau);
}

/* Both factors at once show a wrong tau too, since Q would stretch what it is given. */
void check_qr(struct lapack_job *job, const struct qr *qr, struct array x, struct array image)
{
    size_t mark = check_begin(job);
    struct array rx = multiply(job, &(struct factors){1, .list = {qr->r}}, 'N', x);
    struct array qrx = multiply(job, &(struct factors){1, .list = {qr->q}}, 'N', rx);
    double size = expect_moderate(job, image), size_of_r = largest(job, rx);
    expect_close(job, qrx, image, size > size_of_r ? size : size_of_r, wrong_factors);
    check_end(job, mark);
}

struct qr factor_qr(struct lapack_job *job, struct array a)
{
    struct array image = image_of(job, a);
    struct qr qr = reflect(job, a, new_array(job, smaller(a.rows, a.cols), 1));
    check_qr(job, &qr, probes(job, a.cols), image);
    return qr;
}

struct array copy_of_r(struct lapack_job *job, const struct qr *qr)
{
    struct array r = new_array(job, qr->r.a.cols, qr->r.a.cols);
    copy_triangle(job, triangle_of(&qr->r), r);
    return r;
}

void expect_independent_columns(struct lapack_job *job, const struct qr *qr, double share, const char *reason)
{
    struct array lengths =
        multiply(job, &(struct factors){1, .list = {qr->r}}, 'C', probes(job, qr->r.a.cols));
    expect_clear_pivots(job, fetch_diagonal(job, qr->r.a), lengths, share, reason);
}
