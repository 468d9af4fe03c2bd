/* The IR operations that are a fixed sequence of PTX. */
#include "ptx.h"

#include <kiln/kit/support.h>

enum {
    INTEGERS = 1U << KILN_IR_I32 | 1U << KILN_IR_I64,
    FLOATS = 1U << KILN_IR_F32 | 1U << KILN_IR_F64,
    ONLY_I32 = 1U << KILN_IR_I32,
    ONLY_F32 = 1U << KILN_IR_F32,
};

/* With t = x / ln 2 as rounded, e^x is 2^t * e^d, where d = x - t ln 2 is so small that e^d is
 * 1 + d. That adds half an ulp to the hardware's two. At either end of the range d is useless. */
static const char exp_f32[] = "mul.rn.f32 %t0, $a, 0f3FB8AA3B; "
                              "fma.rn.f32 %t1, %t0, 0fBF317218, $a; "
                              "fma.rn.f32 %t1, %t0, 0f3102E308, %t1; "
                              "ex2.approx.f32 $0, %t0; "
                              "setp.lt.f32 %q0, %t0, 0f43000000; "
                              "setp.gt.and.f32 %q0, %t0, 0fC3200000, %q0; "
                              "@%q0 fma.rn.f32 $0, $0, %t1, $0;";

/* The hardware gives the largest number for what is too large. The next code is the right one. */
#define TO_FP8(format, overflows)                                                                  \
    "cvt.rn.satfinite." format "x2.f32 %h0, 0f00000000, $a; mov.b32 $0, {%h0, 0}; "                \
    "abs.f32 %t0, $a; setp." overflows "; @%q0 add.s32 $0, $0, 1;"

/* It takes no constants. */
#define FMA_PAIR(type)                                                                             \
    "mov.b32 %t0, $a; mov.b32 %t1, $b; mov.b32 %t2, $c; fma.rn." type " $0, %t0, %t1, %t2;"

/* `wide` is for a 64-bit result, where that differs. `types` are those of an optional operation,
 * and `since` is the first capability that has it. */
static const struct {
    const char *text;
    uint8_t types;
    const char *wide;
    uint8_t since;
} patterns[KILN_IR_OP_LIMIT] = {
    [KILN_IR_LOCAL_ID] = {"mov.u32 $0, %tid.$x;"},
    [KILN_IR_GROUP_ID] = {"mov.u32 $0, %ctaid.$x;"},
    [KILN_IR_GROUP_COUNT] = {"mov.u32 $0, %nctaid.$x;"},
    [KILN_IR_GET] = {"mov.$B $0, $a;"},
    [KILN_IR_RETURN] = {"ret;"},
    [KILN_IR_BARRIER] = {"bar.sync 0;"},

    [KILN_IR_ADD] = {"add.s$W $0, $a, $b;"},
    [KILN_IR_SUB] = {"sub.s$W $0, $a, $b;"},
    [KILN_IR_MUL] = {"mul.lo.s$W $0, $a, $b;"},
    [KILN_IR_SDIV] = {"div.s$W $0, $a, $b;"},
    [KILN_IR_UDIV] = {"div.u$W $0, $a, $b;"},
    [KILN_IR_SREM] = {"rem.s$W $0, $a, $b;"},
    [KILN_IR_UREM] = {"rem.u$W $0, $a, $b;"},
    [KILN_IR_AND] = {"and.$B $0, $a, $b;"},
    [KILN_IR_OR] = {"or.$B $0, $a, $b;"},
    [KILN_IR_XOR] = {"xor.$B $0, $a, $b;"},
    [KILN_IR_SHL] = {"shl.b$W $0, $a, $b;"},
    [KILN_IR_SSHR] = {"shr.s$W $0, $a, $b;"},
    [KILN_IR_USHR] = {"shr.u$W $0, $a, $b;"},

    [KILN_IR_FADD] = {"add$R.f$W $0, $a, $b;"},
    [KILN_IR_FSUB] = {"sub$R.f$W $0, $a, $b;"},
    [KILN_IR_FMUL] = {"mul$R.f$W $0, $a, $b;"},
    [KILN_IR_FDIV] = {"div.full.f32 $0, $a, $b;", 0, "div.rn.f64 $0, $a, $b;"},
    /* The JIT folds `neg` and `abs` into arithmetic for free, but also into integer instructions,
     * where they mean something else. Other uses get exact bits, and what is unused is dropped. */
    [KILN_IR_FNEG] = {"neg.f32 $1, $a; xor.b32 $0, $a, 0x80000000;", 0,
                      "neg.f64 $1, $a; xor.b64 $0, $a, 0x8000000000000000;"},
    [KILN_IR_FABS] = {"abs.f32 $1, $a; and.b32 $0, $a, 0x7fffffff;", 0,
                      "abs.f64 $1, $a; and.b64 $0, $a, 0x7fffffffffffffff;"},
    [KILN_IR_FSQRT] = {"sqrt.approx.f32 $0, $a;", 0, "sqrt.rn.f64 $0, $a;"},

    [KILN_IR_EQ] = {"setp.eq.s$w $0, $a, $b;"},
    /* Where `setp.ne` of a constant has failed, the JIT puts the constant in the value's place, and
     * loses what it had folded into that operand: a NOT, or the choice of a half. It learns nothing
     * from `setp.eq`, and the negation is free. */
    [KILN_IR_NE] = {"setp.eq.s$w %q0, $a, $b; not.pred $0, %q0;"},
    [KILN_IR_SLT] = {"setp.lt.s$w $0, $a, $b;"},
    [KILN_IR_SLE] = {"setp.le.s$w $0, $a, $b;"},
    [KILN_IR_ULT] = {"setp.lt.u$w $0, $a, $b;"},
    [KILN_IR_ULE] = {"setp.le.u$w $0, $a, $b;"},
    [KILN_IR_FEQ] = {"setp.eq.f$w $0, $a, $b;"},
    [KILN_IR_FNE] = {"setp.neu.f$w $0, $a, $b;"},
    [KILN_IR_FLT] = {"setp.lt.f$w $0, $a, $b;"},
    [KILN_IR_FLE] = {"setp.le.f$w $0, $a, $b;"},
    [KILN_IR_NOT] = {"not.pred $0, $a;"},
    [KILN_IR_SELECT] = {"selp.$B $0, $b, $c, $a;"},

    [KILN_IR_SEXT] = {"cvt.s64.s32 $0, $a;"},
    [KILN_IR_ZEXT] = {"cvt.u64.u32 $0, $a;"},
    [KILN_IR_TRUNC] = {"cvt.u32.u64 $0, $a;"},
    [KILN_IR_STOF] = {"cvt.rn.f$W.s$w $0, $a;"},
    [KILN_IR_UTOF] = {"cvt.rn.f$W.u$w $0, $a;"},
    [KILN_IR_FTOS] = {"cvt.rzi.s$W.f$w $0, $a;"},
    [KILN_IR_FTOU] = {"cvt.rzi.u$W.f$w $0, $a;"},
    [KILN_IR_FCONVERT] = {"cvt.rn.f32.f64 $0, $a;", 0, "cvt.f64.f32 $0, $a;"},
    [KILN_IR_BITCAST] = {"mov.$B $0, $a;"},

    /* Lanes past the end of a group count as having exited, so the mask may name them. */
    [KILN_IR_SUBGROUP_SHUFFLE] = {"shfl.sync.idx.b32 $0, $a, $b, 31, -1;"},
    [KILN_IR_SUBGROUP_BALLOT] = {"vote.sync.ballot.b32 %t0, $a, -1; cvt.u64.u32 $0, %t0;"},
    [KILN_IR_SUBGROUP_BARRIER] = {"bar.warp.sync -1;"},

    [KILN_IR_SMIN] = {"min.s$W $0, $a, $b;", INTEGERS},
    [KILN_IR_SMAX] = {"max.s$W $0, $a, $b;", INTEGERS},
    [KILN_IR_UMIN] = {"min.u$W $0, $a, $b;", INTEGERS},
    [KILN_IR_UMAX] = {"max.u$W $0, $a, $b;", INTEGERS},
    [KILN_IR_SMULHI] = {"mul.hi.s$W $0, $a, $b;", INTEGERS},
    [KILN_IR_UMULHI] = {"mul.hi.u$W $0, $a, $b;", INTEGERS},
    [KILN_IR_CLZ] = {"clz.b32 $0, $a;", INTEGERS, "clz.b64 %t0, $a; cvt.u64.u32 $0, %t0;"},
    [KILN_IR_POPCOUNT] = {"popc.b32 $0, $a;", INTEGERS, "popc.b64 %t0, $a; cvt.u64.u32 $0, %t0;"},
    [KILN_IR_FMA] = {"fma.rn.f$W $0, $a, $b, $c;", FLOATS},
    [KILN_IR_FMIN] = {"min.f$W $0, $a, $b;", FLOATS},
    [KILN_IR_FMAX] = {"max.f$W $0, $a, $b;", FLOATS},
    [KILN_IR_FLOOR] = {"cvt.rmi.f$W.f$W $0, $a;", FLOATS},
    [KILN_IR_CEIL] = {"cvt.rpi.f$W.f$W $0, $a;", FLOATS},
    [KILN_IR_FTRUNC] = {"cvt.rzi.f$W.f$W $0, $a;", FLOATS},
    [KILN_IR_RINT] = {"cvt.rni.f$W.f$W $0, $a;", FLOATS},
    [KILN_IR_FROM_HALF] = {"cvt.u16.u32 %h0, $a; cvt.f32.f16 $0, %h0;", ONLY_F32},
    /* After cvt.u32.u16 in place of the mov, the assembler would give packed arithmetic any upper
     * half at all. */
    [KILN_IR_TO_HALF] = {"cvt.rn.f16.f32 %h0, $a; mov.b32 $0, {%h0, 0};", ONLY_I32},
    [KILN_IR_TO_BFLOAT] = {"cvt.rn.bf16.f32 %h0, $a; mov.b32 $0, {%h0, 0};", ONLY_I32, .since = 80},
    [KILN_IR_TO_HALF2] = {"cvt.rn.f16x2.f32 $0, $b, $a;", ONLY_I32, .since = 80},
    [KILN_IR_TO_BFLOAT2] = {"cvt.rn.bf16x2.f32 $0, $b, $a;", ONLY_I32, .since = 80},
    /* sm_89 has these too, but only in a PTX version that would shut out its first drivers. */
    [KILN_IR_FROM_E4M3] = {"cvt.u16.u32 %h0, $a; cvt.rn.f16x2.e4m3x2 %t0, %h0; "
                           "cvt.u16.u32 %h0, %t0; cvt.f32.f16 $0, %h0;",
                           ONLY_F32, .since = 90},
    [KILN_IR_TO_E4M3] = {TO_FP8("e4m3", "gt.f32 %q0, %t0, 464.0"), ONLY_I32, .since = 90},
    [KILN_IR_TO_E5M2] = {TO_FP8("e5m2", "ge.f32 %q0, %t0, 61440.0"), ONLY_I32, .since = 90},
    [KILN_IR_FMA_HALF2] = {FMA_PAIR("f16x2"), ONLY_I32, .since = 70}, /* sm_61's is very slow */
    [KILN_IR_FMA_BFLOAT2] = {FMA_PAIR("bf16x2"), ONLY_I32, .since = 80},
    [KILN_IR_SDOT] = {"dp4a.s32.s32 $0, $a, $b, $c;", ONLY_I32, .since = 70},
    [KILN_IR_UDOT] = {"dp4a.u32.u32 $0, $a, $b, $c;", ONLY_I32, .since = 70},
    [KILN_IR_SUDOT] = {"dp4a.s32.u32 $0, $a, $b, $c;", ONLY_I32, .since = 70},
    [KILN_IR_FDIV_EXACT] = {"div.rn.f$W $0, $a, $b;", FLOATS},
    [KILN_IR_FSQRT_EXACT] = {"sqrt.rn.f$W $0, $a;", FLOATS},

    /* The hardware's logarithm, sine and cosine have only an absolute error bound. */
    [KILN_IR_RSQRT] = {"rsqrt.approx.f$W $0, $a;", FLOATS},
    [KILN_IR_EXP] = {exp_f32, ONLY_F32},
    [KILN_IR_EXP2] = {"ex2.approx.f32 $0, $a;", ONLY_F32},

    [KILN_IR_NATIVE_DIV] = {"div.approx.ftz.f32 $0, $a, $b;", ONLY_F32},
    [KILN_IR_NATIVE_SQRT] = {"sqrt.approx.ftz.f32 $0, $a;", ONLY_F32},
    [KILN_IR_NATIVE_RSQRT] = {"rsqrt.approx.ftz.f32 $0, $a;", ONLY_F32},
    [KILN_IR_NATIVE_EXP2] = {"ex2.approx.ftz.f32 $0, $a;", ONLY_F32},
    [KILN_IR_NATIVE_LOG2] = {"lg2.approx.ftz.f32 $0, $a;", ONLY_F32},
    [KILN_IR_NATIVE_SIN] = {"sin.approx.ftz.f32 $0, $a;", ONLY_F32},
    [KILN_IR_NATIVE_COS] = {"cos.approx.ftz.f32 $0, $a;", ONLY_F32},
};

const char *kiln_ptx_pattern(const kiln_ir_instruction *instruction) {
    const unsigned op = instruction->op;
    const unsigned type = instruction->type;
    if (op == KILN_IR_SELECT && type == KILN_IR_BOOL)
        return "and.pred %q0, $a, $b; not.pred %q1, $a; and.pred %q1, %q1, $c; "
               "or.pred $0, %q0, %q1;";
    if (op == KILN_IR_FENCE)
        return kiln_kit_fences_device(instruction) ? "membar.gl;" : "membar.cta;";
    const bool is_wide = type == KILN_IR_I64 || type == KILN_IR_F64;
    return is_wide && patterns[op].wide ? patterns[op].wide : patterns[op].text;
}

void kiln_ptx_claim_operations(kiln_target *target) {
    for (unsigned op = KILN_IR_FIRST_OPTIONAL; op < KILN_IR_OP_LIMIT; op++)
        if (target->options[PTX_OPTION_CAPABILITY] >= patterns[op].since)
            target->operations[op] = patterns[op].types;
}
