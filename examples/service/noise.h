/* A small library of random numbers. Its users set nothing up, and may call it from any thread. */
#ifndef NOISE_H
#define NOISE_H

#include <kiln/kiln.h>

/* Fills the buffer with 32-bit numbers, in stream order. A device repeats none before it has given
 * them all. */
kiln_status noise_fill(kiln_client *client, kiln_buffer *buffer);

#endif
