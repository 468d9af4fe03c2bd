/* Which objects a pointer may point into. Lowering learns this as it goes; where a loop brings back
 * more than its start was lowered for, there is another round. */
#include "compiler/lower/lower.h"

#include <stdlib.h>

struct object *lower_only_target(struct targets targets) {
    const uint32_t first = targets.count && targets.objects[0]->number == 0;
    return targets.count == first + 1 ? targets.objects[first] : NULL;
}

/* ---- Through variables ---- */

/* Gives whether the flow gained a target. */
static bool unite(struct lowering *lowering, struct flow *flow, struct targets b) {
    const struct targets a = flow->targets;
    struct object **objects = ARENA_ARRAY(lowering->arena, struct object *, a.count + b.count);
    uint32_t count = 0, i = 0, j = 0;
    while (i < a.count || j < b.count) {
        const uint32_t left = i < a.count ? a.objects[i]->number : UINT32_MAX;
        const uint32_t right = j < b.count ? b.objects[j]->number : UINT32_MAX;
        objects[count++] = left <= right ? a.objects[i] : b.objects[j];
        i += left <= right;
        j += right <= left;
    }
    lowering->steps += count;
    flow->targets = (struct targets){objects, count, flow};
    return count > a.count;
}

static void make_pending(struct lowering *lowering, struct flow *flow) {
    if (!flow->is_pending)
        VECTOR_PUSH(lowering->arena, &lowering->pending_flows, flow);
    flow->is_pending = true;
}

void lower_flow_add(struct lowering *lowering, struct flow *flow, struct targets targets) {
    if (targets.source && lowering->loop_depth) {
        VECTOR_PUSH(lowering->arena, &targets.source->feeds, flow);
        make_pending(lowering, targets.source);
    }
    if (unite(lowering, flow, targets) && flow->read_round == lowering->round &&
        lowering->loop_depth > flow->loop_depth)
        lowering->needs_round = true;
}

struct targets lower_flow_read(struct lowering *lowering, struct flow *flow) {
    flow->read_round = lowering->round;
    return flow->targets.count ? flow->targets : lower_null(lowering).targets;
}

/* Without this, `p = q; q = r; ...` in a loop would take a round for each variable. */
void lower_settle_flows(struct lowering *lowering) {
    for (size_t next = 0; next < lowering->pending_flows.count; next++) {
        struct flow *flow = lowering->pending_flows.items[next];
        flow->is_pending = false;
        for (size_t i = 0; i < flow->feeds.count; i++) {
            if (unite(lowering, flow->feeds.items[i], flow->targets))
                make_pending(lowering, flow->feeds.items[i]);
            lower_check_size(lowering);
        }
    }
    lowering->pending_flows.count = 0;
}

/* ---- Through memory and integers ---- */

static uint32_t escapes_index(enum escape how, enum space space) {
    return space * ESCAPE_KINDS + how;
}

static void list_where_escaped(struct lowering *lowering, struct object *object) {
    for (uint32_t i = 0; i < COUNT_OF(lowering->escapes); i++)
        if ((object->escaped & ~object->listed) >> i & 1)
            VECTOR_PUSH(lowering->arena, &lowering->escapes[i].objects, object);
    object->listed = object->escaped;
}

void lower_revive(struct lowering *lowering, struct object *object) {
    object->has_ended = false;
    list_where_escaped(lowering, object);
}

void lower_escape(struct lowering *lowering, enum escape how, enum space space,
                  struct targets targets) {
    const uint32_t index = escapes_index(how, space);
    for (uint32_t i = 0; i < targets.count; i++) {
        struct object *object = targets.objects[i];
        if (object == lowering->nowhere || object->escaped >> index & 1)
            continue;
        object->escaped |= 1U << index;
        list_where_escaped(lowering, object);
        if (lowering->escapes[index].read_round == lowering->round && lowering->loop_depth)
            lowering->needs_round = true;
    }
    lowering->steps += targets.count;
}

static int compare_objects(const void *left, const void *right) {
    const struct object *const *a = left, *const *b = right;
    return (int)(*a)->number - (int)(*b)->number;
}

/* Objects that have ended leave the list, so that it stays short however many calls are inlined. */
struct targets lower_escaped(struct lowering *lowering, enum escape how, enum space space) {
    const uint32_t index = escapes_index(how, space);
    struct escapes *escapes = &lowering->escapes[index];
    struct object **objects =
        ARENA_ARRAY(lowering->arena, struct object *, escapes->objects.count + 1);
    uint32_t count = 0;
    for (size_t i = 0; i < escapes->objects.count; i++) {
        struct object *object = escapes->objects.items[i];
        if (object->has_ended) {
            object->listed &= ~(1U << index);
        } else {
            escapes->objects.items[count] = object;
            objects[count++] = object;
        }
    }
    escapes->objects.count = count;
    escapes->read_round = lowering->round;
    objects[count++] = lowering->nowhere;
    qsort((void *)objects, count, sizeof(struct object *), compare_objects);
    lowering->steps += count;
    return (struct targets){objects, count};
}
