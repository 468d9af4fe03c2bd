/* Sends runs of launches as chains: graphs of kernel nodes in a line, patched for each use.
 *
 * Patching a node costs a fraction of a launch, and least when it keeps its kernel and grid. So a
 * stream keeps chains under a key made from the kernels and grids of their nodes. A program that
 * loops comes back to the same few keys, whatever its period and wherever its batches are cut, and
 * each of them gets a chain that lines up with it. Other runs share one general chain a length.
 * Every node is patched whole, so a key decides only the speed and never the result.
 *
 * Building a chain costs as much as several uses save, so it waits until it was wanted that often.
 */
#include "backend.h"

static const size_t lengths[] = {64, 16, 4};

enum { WANTED_BEFORE_GENERAL = 2, WANTED_BEFORE_LINED_UP = 3 };

struct run {
    const kiln_command *commands;
    size_t count, stride;
};

static uint64_t mix(uint64_t key, uint64_t word) {
    key = (key ^ word) * 0x9e3779b97f4a7c15U;
    return key ^ key >> 29;
}

static uint64_t key_of(struct run run) {
    uint64_t key = run.count;
    for (size_t i = 0; i < run.count; i++) {
        const kiln_command *command = kiln_command_at(run.commands, run.stride, i);
        const uint32_t *groups = command->launch.groups;
        key = mix(key, (uintptr_t)command->launch.kernel);
        key = mix(key, groups[0] | (uint64_t)groups[1] << 32 | (uint64_t)groups[2] << 48);
    }
    return key;
}

static bool is_wanted_enough(struct chains *chains, uint64_t key, uint32_t threshold) {
    struct demand *demand = &chains->demands[(key >> 32) % DEMAND_SLOTS];
    if (demand->key != (uint32_t)key)
        *demand = (struct demand){.key = (uint32_t)key};
    if (++demand->count < threshold)
        return false;
    demand->count = 0;
    return true;
}

static void drop(struct chain *chain) {
    kiln_cuda_graph_free(chain->graph);
    *chain = (struct chain){0};
}

void kiln_cuda_drop_chains(struct chains *chains) {
    for (size_t i = 0; i < CHAIN_SLOTS; i++)
        drop(&chains->slots[i]);
}

/* Finds the run's own chain or the general one, or builds it in place of the least recently used.
 * May give NULL. */
static struct chain *obtain(const kiln_plugin_device *device, struct chains *chains, struct run run,
                            bool is_general) {
    const uint64_t key = is_general ? mix(0, run.count) : key_of(run);
    struct chain *oldest = chains->slots;
    for (struct chain *chain = chains->slots; chain < chains->slots + CHAIN_SLOTS; chain++) {
        if (chain->key == key && chain->graph && chain->graph->count == run.count)
            return chain;
        if (chain->last_use < oldest->last_use)
            oldest = chain;
    }
    if (!is_wanted_enough(chains, key, is_general ? WANTED_BEFORE_GENERAL : WANTED_BEFORE_LINED_UP))
        return NULL;
    drop(oldest);
    oldest->key = key;
    const CUresult result = kiln_cuda_graph_build(device, run.commands, run.count, run.stride,
                                                  is_general, &oldest->graph);
    return result == CUDA_SUCCESS ? oldest : NULL;
}

/* Gives a graph that holds the run, or NULL. Nothing has started either way. */
static CUgraphExec prepare_chain(const kiln_plugin_device *device, struct chains *chains,
                                 struct run run) {
    struct chain *chain = obtain(device, chains, run, false);
    if (!chain)
        chain = obtain(device, chains, run, true);
    if (!chain)
        return NULL;
    chain->last_use = ++chains->uses;
    for (size_t i = 0; i < run.count; i++) {
        const kiln_command *command = kiln_command_at(run.commands, run.stride, i);
        command->launch.kernel->was_chained = true;
        if (kiln_cuda_graph_patch(device, chain->graph, i, command) != CUDA_SUCCESS) {
            drop(chain);
            return NULL;
        }
    }
    return chain->graph->executable;
}

static CUresult launch_singly(CUstream stream, struct run run) {
    CUresult result = CUDA_SUCCESS;
    for (size_t i = 0; i < run.count && result == CUDA_SUCCESS; i++) {
        struct launch launch;
        kiln_cuda_prepare_launch(kiln_command_at(run.commands, run.stride, i), &launch);
        const CUDA_KERNEL_NODE_PARAMS_v1 *node = &launch.node;
        result = DRIVER(cuLaunchKernel)(node->func, node->gridDimX, node->gridDimY, node->gridDimZ,
                                        node->blockDimX, node->blockDimY, node->blockDimZ,
                                        node->sharedMemBytes, stream, node->kernelParams, NULL);
    }
    return result;
}

CUresult kiln_cuda_launch_run(const kiln_plugin_device *device, kiln_plugin_stream *stream,
                              const kiln_command *commands, size_t count, size_t stride) {
    struct run rest = {commands, count, stride};
    for (size_t i = 0; device->has_graphs && i < sizeof lengths / sizeof *lengths; i++) {
        while (rest.count >= lengths[i]) {
            const struct run run = {rest.commands, lengths[i], stride};
            CUgraphExec chain = prepare_chain(device, &stream->chains, run);
            const CUresult result = chain ? DRIVER(cuGraphLaunch)(chain, stream->handle)
                                          : launch_singly(stream->handle, run);
            if (result != CUDA_SUCCESS)
                return result;
            rest.commands = kiln_command_at(rest.commands, stride, run.count);
            rest.count -= run.count;
        }
    }
    return launch_singly(stream->handle, rest);
}
