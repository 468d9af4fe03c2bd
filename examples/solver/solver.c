/* kiln-solver [SIDE]: solves Poisson's equation on a square by conjugate gradients. One iteration
 * is recorded as a graph, and the host only looks at the residual now and then. */
#include "../example.h"
#include "solver_cl.h"

#include <math.h>

enum { GROUP = 64, PARTS = 64, ITERATIONS_PER_LOOK = 10 };

/* The three from NORM on hold one float. The norms are the residual's, squared. */
enum {
    SOLUTION,
    RESIDUAL,
    DIRECTION,
    APPLIED,
    DOT_PARTS,
    ONES,
    NORM,
    OLD_NORM,
    CURVATURE,
    BUFFERS
};

struct solver {
    kiln_client *gpu;
    kiln_graph *iteration;
    kiln_buffer *buffers[BUFFERS];
    int side, count;
};

static void add_launch(struct solver *solver, const char *name, kiln_grid grid,
                       const kiln_arg *args, size_t count) {
    kiln_kernel *kernel = load_kernel(solver->gpu, solver_cl(), name);
    check(kiln_graph_add_launch(solver->iteration, kernel, grid, args, count));
    kiln_kernel_release(kernel); /* the graph keeps it */
}

static void add_dot(struct solver *solver, kiln_buffer *result, kiln_buffer *a, kiln_buffer *b) {
    const kiln_arg sums = kiln_local(GROUP * sizeof(float));
    kiln_buffer *parts = solver->buffers[DOT_PARTS];
    add_launch(solver, "dot_parts", kiln_grid1(PARTS * GROUP, GROUP),
               KILN_ARGS(parts, a, b, solver->count, sums));
    add_launch(solver, "dot_parts", kiln_grid1(GROUP, GROUP),
               KILN_ARGS(result, parts, solver->buffers[ONES], PARTS, sums));
}

static void record_iteration(struct solver *solver) {
    kiln_buffer **b = solver->buffers;
    const kiln_grid all = kiln_grid1(solver->count, 0);
    check(kiln_graph_create(solver->gpu, &solver->iteration));
    add_launch(solver, "apply", all, KILN_ARGS(b[APPLIED], b[DIRECTION], solver->side));
    add_dot(solver, b[CURVATURE], b[DIRECTION], b[APPLIED]);
    add_launch(
        solver, "advance", all,
        KILN_ARGS(b[SOLUTION], b[RESIDUAL], b[DIRECTION], b[APPLIED], b[NORM], b[CURVATURE]));
    check(kiln_graph_add_copy(solver->iteration, b[OLD_NORM], 0, b[NORM], 0, sizeof(float)));
    add_dot(solver, b[NORM], b[RESIDUAL], b[RESIDUAL]);
    add_launch(solver, "turn", all, KILN_ARGS(b[DIRECTION], b[RESIDUAL], b[NORM], b[OLD_NORM]));
}

/* Each charge is 1 or -1, so the first norm is their count. Gives the number of iterations. */
static int solve(int side, const float *charges, float *out_solution) {
    struct solver solver = {.side = side, .count = side * side};
    const size_t bytes = solver.count * sizeof(float);
    float norm = solver.count;
    check(kiln_client_open(NULL, &solver.gpu));
    for (int i = 0; i < BUFFERS; i++) {
        const size_t size = i < DOT_PARTS ? bytes : (i < NORM ? PARTS : 1) * sizeof(float);
        const float value = i == NORM ? norm : i == ONES ? 1.0F : 0.0F;
        check(kiln_buffer_empty(solver.gpu, size, &solver.buffers[i]));
        check(kiln_fill(solver.gpu, solver.buffers[i], 0, size, &value, sizeof value));
    }
    check(kiln_write(solver.gpu, solver.buffers[RESIDUAL], 0, charges, bytes));
    check(kiln_write(solver.gpu, solver.buffers[DIRECTION], 0, charges, bytes));
    record_iteration(&solver);

    int iterations = 0;
    for (; norm > 1e-10F * solver.count && iterations < 20 * side;
         iterations += ITERATIONS_PER_LOOK) {
        for (int i = 0; i < ITERATIONS_PER_LOOK; i++)
            check(kiln_graph_run(solver.iteration));
        check(kiln_read(solver.gpu, solver.buffers[NORM], 0, &norm, sizeof norm));
    }
    check(kiln_read(solver.gpu, solver.buffers[SOLUTION], 0, out_solution, bytes));

    kiln_graph_release(solver.iteration);
    for (int i = 0; i < BUFFERS; i++)
        kiln_buffer_release(solver.buffers[i]);
    kiln_client_release(solver.gpu);
    return iterations;
}

/* The root mean square, worked out afresh on the host. */
static double true_residual(int side, const float *charges, const float *solution) {
    double sum = 0;
    for (int i = 0; i < side * side; i++) {
        const int x = i % side, y = i / side;
        const double error = charges[i] - 4.0 * solution[i] + (x > 0 ? solution[i - 1] : 0) +
                             (x < side - 1 ? solution[i + 1] : 0) +
                             (y > 0 ? solution[i - side] : 0) +
                             (y < side - 1 ? solution[i + side] : 0);
        sum += error * error;
    }
    return sqrt(sum) / side;
}

int main(int count, char **arguments) {
    const int side = number_argument(count, arguments, 1, 256, 1, 1024,
                                     "usage: kiln-solver [SIDE, from 1 to 1024]");
    float *charges = allocate(side * side * sizeof(float)),
          *solution = allocate(side * side * sizeof(float));
    uint64_t state = 1;
    for (int i = 0; i < side * side; i++) {
        state = state * 6364136223846793005U + 1442695040888963407U;
        charges[i] = state >> 63 ? 1 : -1;
    }
    const int iterations = solve(side, charges, solution);
    const double residual = true_residual(side, charges, solution);
    printf("%d unknowns, %d iterations, residual %.1e\n", side * side, iterations, residual);
    require(residual < 1e-5 * (side + 1), "that is no solution");
    free(charges);
    free(solution);
    return 0;
}
