/* Pure IR instructions as C expressions.
 *
 * Integers are held unsigned, so that they wrap; an operation that reads them as signed casts. Each
 * float operation is an expression of its own and contraction is off, so only what the IR allows
 * to contract is fused, and that by name. */
#include <kiln/kit/c_printer.h>

#include <inttypes.h>

const char kiln_kit_c_plain_prelude[] =
    "typedef unsigned char uchar;\n"
    "typedef unsigned short ushort;\n"
    "typedef unsigned int uint;\n"
    "typedef unsigned long ulong;\n"
    "#define KILN_INLINE static inline __attribute__((always_inline, unused))\n"
    "#define KILN_BITCAST(to, from) KILN_INLINE to as_##to(from x) "
    "{ union { from in; to out; } bits = {x}; return bits.out; }\n"
    "KILN_BITCAST(uint, float)\n"
    "KILN_BITCAST(float, uint)\n"
    "KILN_BITCAST(ulong, double)\n"
    "KILN_BITCAST(double, ulong)\n"
    "#define KILN_INTEGER(U, S, bits, wide, suffix) "
    "KILN_INLINE S signed_divisor##bits(U a, U b) "
    "{ return b == 0 || (b == (U)-1 && a == (U)1 << (bits - 1)) ? 1 : (S)b; } "
    "KILN_INLINE U signed_high##bits(U a, U b) { return (U)((wide)(S)a * (S)b >> bits); } "
    "KILN_INLINE U high##bits(U a, U b) { return (U)((unsigned wide)a * b >> bits); } "
    "KILN_INLINE U clz##bits(U a) { return a ? __builtin_clz##suffix(a) : bits; }\n"
    "KILN_INTEGER(uint, int, 32, long, )\n"
    "KILN_INTEGER(ulong, long, 64, __int128, l)\n";

enum {
    INTEGERS = 1U << KILN_IR_I32 | 1U << KILN_IR_I64,
    FLOATS = 1U << KILN_IR_F32 | 1U << KILN_IR_F64,
    ONLY_I32 = 1U << KILN_IR_I32,
    ONLY_F32 = 1U << KILN_IR_F32,
    ONLY_F64 = 1U << KILN_IR_F64,
};

/* `plain` is NULL where it is the same as `opencl`, and empty where plain C has nothing as good as
 * the core's own lowering. `types` are those of an optional operation. */
static const struct spelling {
    const char *opencl, *plain;
    uint8_t types;
} spellings[KILN_IR_OP_LIMIT] = {
    [KILN_IR_ADD] = {"$a + $b"},
    [KILN_IR_SUB] = {"$a - $b"},
    [KILN_IR_MUL] = {"$a * $b"},
    [KILN_IR_SDIV] = {"($T)(($S)$a / ($S)$b)", "($T)(($S)$a / signed_divisor$W($a, $b))"},
    [KILN_IR_UDIV] = {"$a / $b", "$a / ($b ? $b : 1)"},
    [KILN_IR_SREM] = {"($T)(($S)$a % ($S)$b)", "($T)(($S)$a % signed_divisor$W($a, $b))"},
    [KILN_IR_UREM] = {"$a % $b", "$a % ($b ? $b : 1)"},
    [KILN_IR_AND] = {"$a & $b"},
    [KILN_IR_OR] = {"$a | $b"},
    [KILN_IR_XOR] = {"$a ^ $b"},
    [KILN_IR_SHL] = {"$a << $b", "$a << ($b & ($W - 1))"},
    [KILN_IR_SSHR] = {"($T)(($S)$a >> $b)", "($T)(($S)$a >> ($b & ($W - 1)))"},
    [KILN_IR_USHR] = {"$a >> $b", "$a >> ($b & ($W - 1))"},

    [KILN_IR_FADD] = {"$a + $b"},
    [KILN_IR_FSUB] = {"$a - $b"},
    [KILN_IR_FMUL] = {"$a * $b"},
    [KILN_IR_FDIV] = {"$a / $b"},
    [KILN_IR_FNEG] = {"-$a"},
    [KILN_IR_FABS] = {"fabs($a)", "__builtin_fabs$f($a)"},
    [KILN_IR_FSQRT] = {"sqrt($a)", "__builtin_sqrt$f($a)"},

    [KILN_IR_EQ] = {"$a == $b"},
    [KILN_IR_NE] = {"$a != $b"},
    [KILN_IR_SLT] = {"($s)$a < ($s)$b"},
    [KILN_IR_SLE] = {"($s)$a <= ($s)$b"},
    [KILN_IR_ULT] = {"$a < $b"},
    [KILN_IR_ULE] = {"$a <= $b"},
    [KILN_IR_FEQ] = {"$a == $b"},
    [KILN_IR_FNE] = {"$a != $b"},
    [KILN_IR_FLT] = {"$a < $b"},
    [KILN_IR_FLE] = {"$a <= $b"},
    [KILN_IR_NOT] = {"!$a"},
    [KILN_IR_SELECT] = {"$a ? $b : $c"},

    [KILN_IR_SEXT] = {"(ulong)(int)$a"},
    [KILN_IR_ZEXT] = {"(ulong)$a"},
    [KILN_IR_TRUNC] = {"(uint)$a"},
    [KILN_IR_STOF] = {"($T)($s)$a"},
    [KILN_IR_UTOF] = {"($T)$a"},
    [KILN_IR_FTOS] = {"($T)($S)$a"},
    [KILN_IR_FTOU] = {"($T)$a"},
    [KILN_IR_FCONVERT] = {"($T)$a"},
    [KILN_IR_BITCAST] = {"as_$T($a)"},

    [KILN_IR_SMIN] = {"($T)min(($S)$a, ($S)$b)", "($S)$a < ($S)$b ? $a : $b", INTEGERS},
    [KILN_IR_SMAX] = {"($T)max(($S)$a, ($S)$b)", "($S)$a > ($S)$b ? $a : $b", INTEGERS},
    [KILN_IR_UMIN] = {"min($a, $b)", "$a < $b ? $a : $b", INTEGERS},
    [KILN_IR_UMAX] = {"max($a, $b)", "$a > $b ? $a : $b", INTEGERS},
    [KILN_IR_SMULHI] = {"($T)mul_hi(($S)$a, ($S)$b)", "signed_high$W($a, $b)", INTEGERS},
    [KILN_IR_UMULHI] = {"mul_hi($a, $b)", "high$W($a, $b)", INTEGERS},
    [KILN_IR_CLZ] = {"clz($a)", "clz$W($a)", INTEGERS},
    [KILN_IR_POPCOUNT] = {"popcount($a)", "($T)__builtin_popcountl($a)", INTEGERS},
    [KILN_IR_FMA] = {"fma($a, $b, $c)", "__builtin_fma$f($a, $b, $c)", FLOATS},
    [KILN_IR_FMIN] = {"fmin($a, $b)", "($b < $a) | ($a != $a) ? $b : $a", FLOATS},
    [KILN_IR_FMAX] = {"fmax($a, $b)", "($b > $a) | ($a != $a) ? $b : $a", FLOATS},
    [KILN_IR_FLOOR] = {"floor($a)", "__builtin_floor$f($a)", FLOATS},
    [KILN_IR_CEIL] = {"ceil($a)", "__builtin_ceil$f($a)", FLOATS},
    [KILN_IR_FTRUNC] = {"trunc($a)", "__builtin_trunc$f($a)", FLOATS},
    [KILN_IR_RINT] = {"rint($a)", "__builtin_rint$f($a)", FLOATS},
    [KILN_IR_FROM_HALF] = {"from_half($a)", "", ONLY_F32},
    [KILN_IR_TO_HALF] = {"to_half($a)", "", ONLY_I32},
    /* OpenCL C rounds only these f64 forms correctly; plain C both. */
    [KILN_IR_FDIV_EXACT] = {"$a / $b", NULL, ONLY_F64},
    [KILN_IR_FSQRT_EXACT] = {"sqrt($a)", "__builtin_sqrt$f($a)", ONLY_F64},

    [KILN_IR_RSQRT] = {"rsqrt($a)", "1 / __builtin_sqrt$f($a)", FLOATS},
    [KILN_IR_EXP] = {"exp($a)", "", FLOATS},
    [KILN_IR_EXP2] = {"exp2($a)", "", FLOATS},
    [KILN_IR_LOG] = {"log($a)", "", FLOATS},
    [KILN_IR_LOG2] = {"log2($a)", "", ONLY_F32},
    [KILN_IR_SIN] = {"sin($a)", "", FLOATS},
    [KILN_IR_COS] = {"cos($a)", "", FLOATS},
    /* No POW, and no LOG2 in f64: NVIDIA's miss exact results, such as 10 squared. */

    [KILN_IR_NATIVE_DIV] = {"native_divide($a, $b)", "$a / $b", ONLY_F32},
    [KILN_IR_NATIVE_SQRT] = {"native_sqrt($a)", "__builtin_sqrtf($a)", ONLY_F32},
    [KILN_IR_NATIVE_RSQRT] = {"native_rsqrt($a)", "1 / __builtin_sqrtf($a)", ONLY_F32},
    [KILN_IR_NATIVE_EXP2] = {"native_exp2($a)", "", ONLY_F32},
    [KILN_IR_NATIVE_LOG2] = {"native_log2($a)", "", ONLY_F32},
    [KILN_IR_NATIVE_SIN] = {"native_sin($a)", "", ONLY_F32},
    [KILN_IR_NATIVE_COS] = {"native_cos($a)", "", ONLY_F32},
};

static const char *spelling_of(kiln_kit_c_dialect dialect, unsigned op) {
    const struct spelling *spelling = &spellings[op];
    const char *text =
        dialect == KILN_KIT_C_PLAIN && spelling->plain ? spelling->plain : spelling->opencl;
    return text && *text ? text : NULL;
}

void kiln_kit_c_claim_operations(kiln_kit_c_dialect dialect, kiln_target *target) {
    const unsigned lacking = target->features & KILN_FEATURE_F64 ? 0 : ONLY_F64;
    for (unsigned op = KILN_IR_FIRST_OPTIONAL; op < KILN_IR_OP_LIMIT; op++)
        if (spelling_of(dialect, op))
            target->operations[op] |= spellings[op].types & ~lacking;
    if (dialect == KILN_KIT_C_PLAIN) {
        target->operations[KILN_IR_FDIV_EXACT] |= ONLY_F32;
        target->operations[KILN_IR_FSQRT_EXACT] |= ONLY_F32;
    }
}

const char *kiln_kit_c_type(kiln_ir_type type) {
    static const char *const names[] = {
        [KILN_IR_VOID] = "void", [KILN_IR_BOOL] = "int",  [KILN_IR_I32] = "uint",
        [KILN_IR_I64] = "ulong", [KILN_IR_F32] = "float", [KILN_IR_F64] = "double",
        [KILN_IR_PTR] = "ulong",
    };
    return names[type];
}

static bool is_narrow(unsigned type) { return type == KILN_IR_I32 || type == KILN_IR_F32; }

static void print_value(const kiln_kit_c_printer *printer, uint32_t index) {
    if (printer->print_value)
        printer->print_value(printer, index);
    else
        fprintf(printer->out, "v%u", index);
}

static void print_field(const kiln_kit_c_printer *printer, const kiln_ir_instruction *instruction,
                        char field) {
    FILE *out = printer->out;
    const unsigned type = field == 't' || field == 's'
                              ? printer->kernel->instructions[instruction->operands[0]].type
                              : instruction->type;
    switch (field) {
    case 'T':
    case 't': fputs(kiln_kit_c_type(type), out); break;
    case 'S':
    case 's': fputs(is_narrow(type) ? "int" : "long", out); break;
    case 'W': fputs(is_narrow(type) ? "32" : "64", out); break;
    case 'f': fputs(printer->dialect == KILN_KIT_C_PLAIN && is_narrow(type) ? "f" : "", out); break;
    case 'i': fprintf(out, "%" PRId64, (int64_t)instruction->immediate); break;
    default: print_value(printer, instruction->operands[field - 'a']);
    }
}

void kiln_kit_c_pattern(const kiln_kit_c_printer *printer, uint32_t index, const char *pattern) {
    for (const char *at = pattern; *at; at++) {
        if (*at == '$')
            print_field(printer, &printer->kernel->instructions[index], *++at);
        else
            putc_unlocked(*at, printer->out);
    }
}

static void print_constant(FILE *out, const kiln_ir_instruction *constant) {
    static const char *const formats[] = {
        [KILN_IR_BOOL] = "%" PRIu64,
        [KILN_IR_I32] = "%" PRIu64 "U",
        [KILN_IR_I64] = "%" PRIu64 "UL",
        [KILN_IR_F32] = "as_float(0x%" PRIx64 "U)",
        [KILN_IR_F64] = "as_double(0x%" PRIx64 "UL)",
        [KILN_IR_PTR] = "%" PRIu64,
    };
    fprintf(out, formats[constant->type], constant->immediate);
}

/* Prints an FADD or FSUB together with a product among its operands, if both may contract. */
static bool print_fused(const kiln_kit_c_printer *printer, uint32_t index) {
    const kiln_ir_instruction *sum = &printer->kernel->instructions[index];
    if ((sum->op != KILN_IR_FADD && sum->op != KILN_IR_FSUB) || !(sum->flags & KILN_IR_CONTRACT) ||
        !kiln_target_has(printer->target, KILN_IR_FMA, sum->type))
        return false;
    static const char *const factors[2][2] = {{"$a, $b, ", "$a, $b, "}, {"$a, $b, ", "-$a, $b, "}};
    static const char *const addends[2][2] = {{"$b)", "$a)"}, {"-$b)", "$a)"}};
    const bool subtracts = sum->op == KILN_IR_FSUB;
    for (unsigned side = 0; side < 2; side++) {
        const kiln_ir_instruction *product = &printer->kernel->instructions[sum->operands[side]];
        if (product->op != KILN_IR_FMUL || !(product->flags & KILN_IR_CONTRACT))
            continue;
        kiln_kit_c_pattern(printer, index,
                           printer->dialect == KILN_KIT_C_PLAIN ? "__builtin_fma$f(" : "fma(");
        kiln_kit_c_pattern(printer, sum->operands[side], factors[subtracts][side]);
        kiln_kit_c_pattern(printer, index, addends[subtracts][side]);
        return true;
    }
    return false;
}

bool kiln_kit_c_expression(const kiln_kit_c_printer *printer, uint32_t index) {
    const kiln_ir_instruction *instruction = &printer->kernel->instructions[index];
    const unsigned op = instruction->op;
    if (op == KILN_IR_CONSTANT) {
        print_constant(printer->out, instruction);
        return true;
    }
    if (print_fused(printer, index))
        return true;
    const char *pattern = spelling_of(printer->dialect, op);
    if (pattern)
        kiln_kit_c_pattern(printer, index, pattern);
    return pattern != NULL;
}
