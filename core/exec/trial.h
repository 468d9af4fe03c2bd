/* Timing tuning candidates, on a stream of their own and on copies of what they write. */
#ifndef KILN_EXEC_TRIAL_H
#define KILN_EXEC_TRIAL_H

#include "exec/launch.h"

/* Gives the candidate's best time. The user's buffers and stream are left as they were. */
KILN_MUST_USE kiln_status trial_run(kiln_client *client, const kiln_candidate *candidate,
                                    uint64_t *out_ns);

#endif
