/* The state of one kernel's translation, which kernel.c drives. */
#ifndef KILN_KIT_SPIRV_EMITTER_H
#define KILN_KIT_SPIRV_EMITTER_H

#include "spirv/module.h"

#include <kiln/kit/spirv.h>

/* Which of kiln_target.options holds what. */
enum { OPTION_PUSH_BYTES, OPTION_TRAITS };

/* The most words of one constant object: an instruction counts its length in 16 bits. */
enum { MAX_CONSTANT_WORDS = 0xffff - 3 };

/* How a local, private or constant object is held. Vulkan cannot cast pointers to those, so each is
 * an array of one element type, and a pointer into it is a 32-bit count of grains. */
struct array {
    uint32_t variable; /* 0 if nothing accesses the object */
    SpvStorageClass storage;
    uint32_t unit;  /* the bytes of one scalar */
    uint32_t lanes; /* the scalars of one element */
    uint32_t grain; /* a power of two that divides every step of its pointers */
    bool is_float;
};

struct value {
    uint32_t id;
    uint32_t loop_depth;
    uint32_t home, home_type; /* the variable that holds it in the flat form, or 0 */
};

/* An open IF, LOOP or BLOCK. */
struct region {
    uint32_t op;
    uint32_t header, next, merge; /* `next` labels the else arm, or the way back to the header */
    bool has_else, merge_is_reached;
    uint32_t waiting, continuing; /* flags of the flat form */
};

struct emitter {
    struct module *module;
    const kiln_target *target;
    const kiln_ir_kernel *kernel;
    struct value *values; /* by instruction */
    struct array *arrays; /* by object */
    size_t entry;         /* where its OpEntryPoint starts, which lists the variables used */
    struct region *regions;
    size_t depth;
    uint32_t push_variable;
    uint32_t hidden_zero; /* for a driver with known faults: an i32 that it cannot tell is 0 */
    uint32_t loop_depth;
    bool orders_global_memory; /* it has a barrier or a fence for that */
};

static inline bool has_trait(const kiln_target *target, uint32_t traits) {
    return target->options[OPTION_TRAITS] & traits;
}

static inline uint32_t operand(const struct emitter *emitter,
                               const kiln_ir_instruction *instruction, size_t index) {
    const struct value *value = &emitter->values[instruction->operands[index]];
    return value->home ? VALUE(emitter->module, SpvOpLoad, value->home_type, value->home)
                       : value->id;
}

static inline struct region *innermost_loop(const struct emitter *emitter) {
    struct region *region = &emitter->regions[emitter->depth - 1];
    while (region->op == KILN_IR_IF)
        region--;
    return region;
}

static inline const kiln_ir_instruction *
source(const struct emitter *emitter, const kiln_ir_instruction *instruction, size_t index) {
    return &emitter->kernel->instructions[instruction->operands[index]];
}

static inline bool is_float_type(uint32_t type) {
    return type == KILN_IR_F32 || type == KILN_IR_F64;
}

static inline uint32_t bytes_of_type(uint32_t type) {
    return type == KILN_IR_I64 || type == KILN_IR_F64 ? 8 : 4;
}

/* The type of an instruction's result, or of one lane of it. A global pointer is an address. */
static inline uint32_t type_of(const struct emitter *emitter,
                               const kiln_ir_instruction *instruction) {
    if (instruction->type == KILN_IR_BOOL)
        return type_bool(emitter->module);
    if (instruction->type == KILN_IR_PTR)
        return type_integer(emitter->module,
                            instruction->object < emitter->kernel->binding_count ? 8 : 4);
    return kiln_kit_spirv_number_type(emitter->module, is_float_type(instruction->type),
                                      bytes_of_type(instruction->type));
}

/* Changes the width of an unsigned integer. */
static inline uint32_t resize(struct module *module, uint32_t value, uint32_t from, uint32_t to) {
    return from == to ? value : VALUE(module, SpvOpUConvert, type_integer(module, to), value);
}

static inline bool opens_region(uint32_t op) {
    return op == KILN_IR_IF || op == KILN_IR_LOOP || op == KILN_IR_BLOCK;
}

static inline uint32_t new_variable(struct module *module, uint32_t type) {
    return VALUE(module, SpvOpVariable, type_pointer(module, SpvStorageClassFunction, type),
                 SpvStorageClassFunction);
}

/* Declares a variable outside the function, and lists it in the entry point. */
static inline uint32_t global_variable(const struct emitter *emitter, SpvStorageClass storage,
                                       uint32_t type) {
    struct module *module = emitter->module;
    const uint32_t variable =
        kiln_kit_spirv_define(module, SECTION_GLOBALS, SpvOpVariable,
                              type_pointer(module, storage, type), WORDS(storage));
    kiln_kit_spirv_extend(module, SECTION_ENTRIES, emitter->entry, &variable, 1);
    return variable;
}

/* kernel.c. Ends the block with the head of a LOOP or a BLOCK, and starts its body. */
void kiln_kit_spirv_enter_loop(struct emitter *emitter, struct region *region, uint32_t control);

/* Each of these translates one instruction and returns its id, if it has a result. */

/* arithmetic.c. Gives 0 for an operation that it does not know. */
uint32_t kiln_kit_spirv_arithmetic(struct emitter *emitter, const kiln_ir_instruction *instruction);

/* The operand, hidden where NVIDIA's driver would miscompile it together with its user. */
uint32_t kiln_kit_spirv_safe_operand(struct emitter *emitter, const kiln_ir_instruction *user,
                                     size_t index);

/* memory.c */
uint32_t kiln_kit_spirv_argument(struct emitter *emitter, uint32_t offset, uint32_t type);
uint32_t kiln_kit_spirv_pointer(struct emitter *emitter, const kiln_ir_instruction *instruction);
uint32_t kiln_kit_spirv_access(struct emitter *emitter, const kiln_ir_instruction *access);
/* A load or a store through `pointer`, with the memory operands that the access needs. */
uint32_t kiln_kit_spirv_load(struct emitter *emitter, const kiln_ir_instruction *access,
                             uint32_t type, uint32_t pointer);
void kiln_kit_spirv_store(struct emitter *emitter, const kiln_ir_instruction *access,
                          uint32_t pointer, uint32_t value);
/* The atomic through a pointer of its own type. */
uint32_t kiln_kit_spirv_atomic(struct emitter *emitter, const kiln_ir_instruction *access,
                               uint32_t pointer);

/* layout.c. Fills `arrays` and declares their variables, in the function's first block. */
void kiln_kit_spirv_declare_arrays(struct emitter *emitter);

/* arrays.c */
uint32_t kiln_kit_spirv_array_access(struct emitter *emitter, const kiln_ir_instruction *access);

/* flat.c */
struct flat {
    uint32_t active;  /* a flag: this work-item runs the current instructions */
    uint32_t run_end; /* the label after the open run, or 0 */
};
bool kiln_kit_spirv_is_deep(const kiln_ir_kernel *kernel);
/* Even for the flat form. */
bool kiln_kit_spirv_loops_too_deeply(const kiln_ir_kernel *kernel);
/* Declares its variables, after all others. */
void kiln_kit_spirv_start_flat(struct emitter *emitter, struct flat *flat);
/* Translates a control instruction. For any other it opens a run, and returns false. */
bool kiln_kit_spirv_flat_control(struct emitter *emitter, struct flat *flat, size_t index);
void kiln_kit_spirv_end_run(struct module *module, struct flat *flat);

#endif
