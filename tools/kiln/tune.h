/* `kiln run --tune`: the ways to run a job, and the choice among them. */
#ifndef KILN_TOOLS_TUNE_H
#define KILN_TOOLS_TUNE_H

#include "job.h"

/* In place of job_compile. Until tune_choose, the job has the first candidate's kernel. */
outcome tune_compile(struct job *job, const struct request *request);

/* Gives the job the quickest candidate's kernel and grid. The inputs must be on the device, and are
 * used up. */
outcome tune_choose(struct job *job, const struct request *request);

void tune_destroy(struct tuning *tuning);

#endif
