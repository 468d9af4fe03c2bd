/* The macros that every program starts with. A body is read only if the macro is used. */
#include "compiler/front/preprocess.h"

#include "base/util.h"

struct constant {
    const char *name, *body;
};

#define MATH_CONSTANT(name, digits)                                                                \
    {#name, #digits}, {#name "_F", #digits "f"}, { #name "_H", #digits "h" }

static const struct constant constants[] = {
    {"__OPENCL_VERSION__", "120"},
    {"CL_VERSION_1_0", "100"},
    {"CL_VERSION_1_1", "110"},
    {"CL_VERSION_1_2", "120"},
    /* So that a test such as __OPENCL_C_VERSION__ >= CL_VERSION_2_0 comes out false. */
    {"CL_VERSION_2_0", "200"},
    {"CL_VERSION_3_0", "300"},
    {"__STDC_VERSION__", "199901L"},
    {"__STDC_HOSTED__", "0"},
    /* C lets these be any date and time. Fixed ones keep cached kernels valid. */
    {"__DATE__", "\"Jan  1 1970\""},
    {"__TIME__", "\"00:00:00\""},
    {"__extension__", ""},
    {"NULL", "((void *)0)"},
    {"CLK_LOCAL_MEM_FENCE", "1"},
    {"CLK_GLOBAL_MEM_FENCE", "2"},

    {"CHAR_BIT", "8"},
    {"CHAR_MAX", "127"},
    {"CHAR_MIN", "(-128)"},
    {"SCHAR_MAX", "127"},
    {"SCHAR_MIN", "(-128)"},
    {"UCHAR_MAX", "255"},
    {"SHRT_MAX", "32767"},
    {"SHRT_MIN", "(-32768)"},
    {"USHRT_MAX", "65535"},
    {"INT_MAX", "2147483647"},
    {"INT_MIN", "(-2147483647 - 1)"},
    {"UINT_MAX", "0xffffffffU"},
    {"LONG_MAX", "0x7fffffffffffffffL"},
    {"LONG_MIN", "(-0x7fffffffffffffffL - 1)"},
    {"ULONG_MAX", "0xffffffffffffffffUL"},

    {"MAXFLOAT", "0x1.fffffep127f"},
    {"HUGE_VALF", "(1.0f / 0.0f)"},
    {"HUGE_VAL", "(1.0 / 0.0)"},
    {"INFINITY", "(1.0f / 0.0f)"},
    {"NAN", "(0.0f / 0.0f)"},
    {"FP_ILOGB0", "(-2147483647 - 1)"},
    {"FP_ILOGBNAN", "2147483647"},
    MATH_CONSTANT(M_E, 2.718281828459045235360),
    MATH_CONSTANT(M_LOG2E, 1.442695040888963407360),
    MATH_CONSTANT(M_LOG10E, 0.434294481903251827651),
    MATH_CONSTANT(M_LN2, 0.693147180559945309417),
    MATH_CONSTANT(M_LN10, 2.302585092994045684018),
    MATH_CONSTANT(M_PI, 3.141592653589793238463),
    MATH_CONSTANT(M_PI_2, 1.570796326794896619231),
    MATH_CONSTANT(M_PI_4, 0.785398163397448309616),
    MATH_CONSTANT(M_1_PI, 0.318309886183790671538),
    MATH_CONSTANT(M_2_PI, 0.636619772367581343076),
    MATH_CONSTANT(M_2_SQRTPI, 1.128379167095512573896),
    MATH_CONSTANT(M_SQRT2, 1.414213562373095048802),
    MATH_CONSTANT(M_SQRT1_2, 0.707106781186547524401),

    {"FLT_RADIX", "2"},
    {"FLT_DIG", "6"},
    {"FLT_MANT_DIG", "24"},
    {"FLT_MAX_10_EXP", "38"},
    {"FLT_MAX_EXP", "128"},
    {"FLT_MIN_10_EXP", "(-37)"},
    {"FLT_MIN_EXP", "(-125)"},
    {"FLT_MAX", "0x1.fffffep127f"},
    {"FLT_MIN", "0x1p-126f"},
    {"FLT_EPSILON", "0x1p-23f"},
    {"DBL_RADIX", "2"},
    {"DBL_DIG", "15"},
    {"DBL_MANT_DIG", "53"},
    {"DBL_MAX_10_EXP", "308"},
    {"DBL_MAX_EXP", "1024"},
    {"DBL_MIN_10_EXP", "(-307)"},
    {"DBL_MIN_EXP", "(-1021)"},
    {"DBL_MAX", "0x1.fffffffffffffp1023"},
    {"DBL_MIN", "0x1p-1022"},
    {"DBL_EPSILON", "0x1p-52"},
    {"HALF_RADIX", "2"},
    {"HALF_DIG", "3"},
    {"HALF_MANT_DIG", "11"},
    {"HALF_MAX_10_EXP", "4"},
    {"HALF_MAX_EXP", "16"},
    {"HALF_MIN_10_EXP", "(-4)"},
    {"HALF_MIN_EXP", "(-13)"},
    {"HALF_MAX", "0x1.ffcp15h"},
    {"HALF_MIN", "0x1p-14h"},
    {"HALF_EPSILON", "0x1p-10h"},
};

/* Each of these is 1 on a device that has the feature. */
static const struct {
    const char *names;
    uint32_t feature;
} markers[] = {
    {"__KILN__ __STDC__ __ENDIAN_LITTLE__ cl_khr_byte_addressable_store cl_khr_fp16 "
     "cl_khr_global_int32_base_atomics cl_khr_global_int32_extended_atomics "
     "cl_khr_local_int32_base_atomics cl_khr_local_int32_extended_atomics cl_khr_subgroups "
     "cl_khr_subgroup_shuffle cl_khr_subgroup_shuffle_relative cl_khr_subgroup_ballot "
     "cl_kiln_float_atomics"},
    {"cl_khr_fp64", KILN_FEATURE_F64},
    {"cl_khr_int64_base_atomics cl_khr_int64_extended_atomics", KILN_FEATURE_ATOMIC64},
};

/* Only refused kernels can use their values, so the values need only differ. */
static const char image_constants[] =
    "CLK_NORMALIZED_COORDS_FALSE CLK_NORMALIZED_COORDS_TRUE CLK_ADDRESS_NONE CLK_ADDRESS_CLAMP "
    "CLK_ADDRESS_CLAMP_TO_EDGE CLK_ADDRESS_REPEAT CLK_ADDRESS_MIRRORED_REPEAT CLK_FILTER_NEAREST "
    "CLK_FILTER_LINEAR CLK_SNORM_INT8 CLK_SNORM_INT16 CLK_UNORM_INT8 CLK_UNORM_INT16 "
    "CLK_UNORM_SHORT_565 CLK_UNORM_SHORT_555 CLK_UNORM_INT_101010 CLK_SIGNED_INT8 CLK_SIGNED_INT16 "
    "CLK_SIGNED_INT32 CLK_UNSIGNED_INT8 CLK_UNSIGNED_INT16 CLK_UNSIGNED_INT32 CLK_HALF_FLOAT "
    "CLK_FLOAT CLK_A CLK_R CLK_Rx CLK_RG CLK_RGx CLK_RA CLK_RGB CLK_RGBx CLK_RGBA CLK_ARGB "
    "CLK_BGRA CLK_INTENSITY CLK_LUMINANCE";

int predefined_image_constant(const struct symbol *symbol) {
    if (!word_is_listed(image_constants, symbol->name, symbol->length))
        return -1;
    return (int)(symbol->hash >> 34);
}

/* Defines each word of `names`. */
static void define(struct front *front, const char *names, enum macro_kind kind, const char *body) {
    while (*names) {
        const size_t length = (size_t)(strchrnul(names, ' ') - names);
        struct macro *macro = ARENA_NEW(front->scratch, struct macro);
        *macro = (struct macro){.kind = kind, .is_predefined = true, .unread_body = body};
        front_symbol(front, names, length)->macro = macro;
        names += length + (names[length] == ' ');
    }
}

void predefined_install(struct preprocessor *preprocessor) {
    static const char *const function_like[] = {
        "__kernel_exec(X, typen) __kernel __attribute__((work_group_size_hint(X, 1, 1)))",
        "kernel_exec(X, typen) __kernel_exec(X, typen)",
        "__builtin_offsetof(T, member) ((unsigned long)&((T *)0)->member)",
        "__builtin_expect(x, expected) ((long)(x))",
    };
    struct front *front = preprocessor->front;
    for (size_t i = 0; i < COUNT_OF(constants); i++)
        define(front, constants[i].name, MACRO_OBJECT, constants[i].body);
    for (size_t i = 0; i < COUNT_OF(markers); i++)
        if ((front->features & markers[i].feature) == markers[i].feature)
            define(front, markers[i].names, MACRO_OBJECT, "1");
    if (front->flags & BUILD_FAST_RELAXED_MATH)
        define(front, "__FAST_RELAXED_MATH__", MACRO_OBJECT, "1");
    define(front, "__OPENCL_C_VERSION__", MACRO_OBJECT,
           arena_format(front->scratch, "%u", front->version));
    define(front, "__FILE__", MACRO_FILE, NULL);
    define(front, "__LINE__", MACRO_LINE, NULL);
    define(front, "__COUNTER__", MACRO_COUNTER, NULL);
    for (size_t i = 0; i < COUNT_OF(function_like); i++) {
        struct lexer lexer = lexer_open_text(front, function_like[i], (struct location){0});
        macro_define(preprocessor, &lexer)->is_predefined = true;
    }
}
