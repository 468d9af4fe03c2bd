/* The work that the fault tests disturb. */
#ifndef KILN_TESTS_FAULTS_WORKLOAD_H
#define KILN_TESTS_FAULTS_WORKLOAD_H

#include <kiln/kiln.h>

/* Uses most of the runtime on a device whose budget forces eviction, stops at the first failure,
 * and releases all that it made. Sets `out_right` if every result that it read was right. */
kiln_status workload_run(kiln_client *client, bool *out_right);

#endif
