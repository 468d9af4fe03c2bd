/* One kernel with its arguments, on one device. */
#ifndef KILN_TOOLS_JOB_H
#define KILN_TOOLS_JOB_H

#include "request.h"
#include "value.h"

/* Zero is an empty job. */
struct job {
    kiln_client *client;
    kiln_program *program;
    kiln_kernel *kernel;
    kiln_grid grid;
    struct tuning *tuning; /* with --tune */
    size_t count;          /* of parameters */
    struct value *values;  /* the inputs, and after job_run the results */
    kiln_arg *args;
    uint64_t median_ns; /* with --time */
};

/* Opens the device, compiles the kernel and makes its arguments. */
outcome job_prepare(struct job *job, const struct request *request, const char *selector);

/* The part of that which gives the job its grid, program and kernel, under these options. */
outcome job_compile(struct job *job, const struct request *request, const kiln_program_desc *desc);

/* Leaves the results of a single launch, even when it times several. */
outcome job_run(struct job *job, const struct request *request);

void job_finish(struct job *job);

/* NULL if the kernel has no parameter of that name. */
const struct value *job_find(const struct job *job, const char *name);

#endif
