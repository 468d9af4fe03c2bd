/* Kiln: write a kernel once, and run it on CUDA, Vulkan, OpenCL or the CPU.
 *
 * Every call that can fail returns a kiln_status and sets kiln_last_error(). It first sets its
 * `out_` handles to NULL. Handles are counted: each that a call gives out is released once, in any
 * order, on any thread, with work still in flight. `_retain` and `_release` take NULL. Every handle
 * is safe to share between threads unless its header says otherwise. */
#ifndef KILN_KILN_H
#define KILN_KILN_H

#include <kiln/buffer.h>
#include <kiln/cache.h>
#include <kiln/client.h>
#include <kiln/device.h>
#include <kiln/event.h>
#include <kiln/graph.h>
#include <kiln/launch.h>
#include <kiln/memory.h>
#include <kiln/native.h>
#include <kiln/profile.h>
#include <kiln/program.h>
#include <kiln/service.h>
#include <kiln/settings.h>
#include <kiln/status.h>
#include <kiln/tensor.h>
#include <kiln/tune.h>

#endif
