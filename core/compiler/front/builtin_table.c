/* Every built-in function but convert_*, as_*, vec_step and printf, in the standard's order. */
#include "compiler/front/builtin_table.h"

#include "base/util.h"
#include "compiler/front/front.h"

enum {
    FLOAT = 1U << TYPE_FLOAT,
    DOUBLE = 1U << TYPE_DOUBLE,
    FLOATS = 1U << TYPE_HALF | FLOAT | DOUBLE,
    INT8 = 1U << TYPE_CHAR | 1U << TYPE_UCHAR,
    INT16 = 1U << TYPE_SHORT | 1U << TYPE_USHORT,
    INT32 = 1U << TYPE_INT | 1U << TYPE_UINT,
    INT64 = 1U << TYPE_LONG | 1U << TYPE_ULONG,
    INTEGERS = INT8 | INT16 | INT32 | INT64,
    NUMBERS = INTEGERS | FLOATS,
    LANE = BUILTIN_GROUP | BUILTIN_SCALAR,
};

static const struct builtin_entry entries[] = {
    /* Work-items. */
    {"get_global_id get_global_size get_global_offset", "z:u"},
    {"get_local_id get_local_size get_group_id get_num_groups", "z:u", 0, BUILTIN_GROUP},
    {"get_work_dim", "u:"},
    {"barrier", "v:u", 0, BUILTIN_GROUP},
    {"mem_fence read_mem_fence write_mem_fence", "v:u"},

    /* Math. */
    {"acos acosh acospi asin asinh asinpi atan atanh atanpi cbrt ceil cos cosh cospi erf erfc exp "
     "exp2 exp10 expm1 fabs floor lgamma log log2 log10 log1p logb rint round rsqrt sin sinh sinpi "
     "sqrt tan tanh tanpi tgamma trunc degrees radians sign",
     "T:T", FLOATS},
    {"atan2 atan2pi copysign fdim fmax fmin fmod hypot maxmag minmag nextafter pow powr remainder "
     "step",
     "T:TT", FLOATS},
    {"fma mad mix smoothstep", "T:TTT", FLOATS},
    {"fract modf sincos", "T:T*T", FLOATS},
    {"frexp lgamma_r", "T:T*I", FLOATS},
    {"remquo", "T:TT*I", FLOATS},
    {"ldexp pown rootn", "T:TI", FLOATS},
    {"ilogb", "I:T", FLOATS},
    {"nan", "F:T", INT16 | INT32 | INT64},
    {"native_cos native_exp native_exp2 native_exp10 native_log native_log2 native_log10 "
     "native_recip native_rsqrt native_sin native_sqrt native_tan half_cos half_exp half_exp2 "
     "half_exp10 half_log half_log2 half_log10 half_recip half_rsqrt half_sin half_sqrt half_tan",
     "T:T", FLOAT},
    {"native_divide native_powr half_divide half_powr", "T:TT", FLOAT},

    /* Integers, and what they share with floats. */
    {"min max", "T:TT", NUMBERS},
    {"clamp bitselect", "T:TTT", NUMBERS},
    {"abs", "U:T", INTEGERS},
    {"abs_diff", "U:TT", INTEGERS},
    {"clz popcount", "T:T", INTEGERS},
    {"add_sat sub_sat hadd rhadd mul_hi rotate", "T:TT", INTEGERS},
    {"mad_hi mad_sat", "T:TTT", INTEGERS},
    {"upsample", "W:TU", INT8 | INT16 | INT32},
    {"mul24", "T:TT", INT32},
    {"mad24", "T:TTT", INT32},

    /* Geometry. */
    {"cross", "T:TT", FLOATS, BUILTIN_3_OR_4},
    {"dot distance", "S:TT", FLOATS, BUILTIN_UP_TO_4},
    {"length", "S:T", FLOATS, BUILTIN_UP_TO_4},
    {"normalize", "T:T", FLOATS, BUILTIN_UP_TO_4},
    {"fast_distance", "S:TT", FLOAT, BUILTIN_UP_TO_4},
    {"fast_length", "S:T", FLOAT, BUILTIN_UP_TO_4},
    {"fast_normalize", "T:T", FLOAT, BUILTIN_UP_TO_4},

    /* Relations and shuffles. */
    {"isequal isnotequal isgreater isgreaterequal isless islessequal islessgreater isordered "
     "isunordered",
     "R:TT", FLOATS},
    {"isfinite isinf isnan isnormal signbit", "R:T", FLOATS},
    {"any all", "i:T", INTEGERS},
    {"select", "T:TTC", NUMBERS},
    {"shuffle", "Y:TX", NUMBERS, BUILTIN_VECTOR},
    {"shuffle2", "Y:TTX", NUMBERS, BUILTIN_VECTOR},

    /* Memory. */
    {"vload", "T:z&S", NUMBERS, BUILTIN_WIDTH | BUILTIN_VECTOR},
    {"vstore", "v:Tz*S", NUMBERS, BUILTIN_WIDTH | BUILTIN_VECTOR},
    {"vload_half vloada_half", "T:z&h", FLOAT, BUILTIN_WIDTH},
    {"vstore_half vstorea_half", "v:Tz*h", FLOAT | DOUBLE, BUILTIN_WIDTH | BUILTIN_ROUNDING},
    {"async_work_group_copy", "i:*T&Tzi", NUMBERS, BUILTIN_GROUP | BUILTIN_COPY},
    {"async_work_group_strided_copy", "i:*T&Tzzi", NUMBERS, BUILTIN_GROUP | BUILTIN_COPY},
    {"wait_group_events", "v:i&i", 0, BUILTIN_GROUP},
    {"prefetch", "v:&Tz", NUMBERS},

    /* Atomics. */
    {"atomic_add atomic_sub atomic_min atomic_max atomic_xchg", "T:@TT",
     INT32 | INT64 | FLOAT | DOUBLE, BUILTIN_SCALAR},
    {"atomic_and atomic_or atomic_xor", "T:@TT", INT32 | INT64, BUILTIN_SCALAR},
    {"atomic_inc atomic_dec", "T:@T", INT32 | INT64, BUILTIN_SCALAR},
    {"atomic_cmpxchg", "T:@TTT", INT32 | INT64, BUILTIN_SCALAR},

    /* cl_khr_subgroups, with its shuffles and ballots. */
    {"get_sub_group_size get_max_sub_group_size get_num_sub_groups get_enqueued_num_sub_groups "
     "get_sub_group_id get_sub_group_local_id",
     "u:", 0, BUILTIN_GROUP},
    {"sub_group_barrier", "v:u", 0, BUILTIN_GROUP},
    {"sub_group_all sub_group_any", "i:i", 0, BUILTIN_GROUP},
    {"sub_group_reduce_add sub_group_reduce_min sub_group_reduce_max sub_group_scan_inclusive_add "
     "sub_group_scan_inclusive_min sub_group_scan_inclusive_max sub_group_scan_exclusive_add "
     "sub_group_scan_exclusive_min sub_group_scan_exclusive_max",
     "T:T", NUMBERS, LANE},
    {"sub_group_broadcast sub_group_non_uniform_broadcast sub_group_shuffle sub_group_shuffle_xor "
     "sub_group_shuffle_up sub_group_shuffle_down",
     "T:Tu", NUMBERS, BUILTIN_GROUP},
    {"sub_group_broadcast_first", "T:T", NUMBERS, LANE},
    {"sub_group_ballot", "u4:i", 0, BUILTIN_GROUP},
    {"sub_group_inverse_ballot", "i:u4", 0, BUILTIN_GROUP},
    {"sub_group_ballot_bit_extract", "i:u4u", 0, BUILTIN_GROUP},
    {"sub_group_ballot_bit_count sub_group_ballot_inclusive_scan sub_group_ballot_exclusive_scan "
     "sub_group_ballot_find_lsb sub_group_ballot_find_msb",
     "u:u4", 0, BUILTIN_GROUP},
    {"get_sub_group_eq_mask get_sub_group_ge_mask get_sub_group_gt_mask get_sub_group_le_mask "
     "get_sub_group_lt_mask",
     "u4:", 0, BUILTIN_GROUP},

    /* Images are known only so that a program's other kernels can be used. */
    {"read_imagef", "f4:", 0, BUILTIN_IMAGE},
    {"read_imagei", "i4:", 0, BUILTIN_IMAGE},
    {"read_imageui", "u4:", 0, BUILTIN_IMAGE},
    {"read_imageh", "h4:", 0, BUILTIN_IMAGE},
    {"write_imagef write_imagei write_imageui write_imageh", "v:", 0, BUILTIN_IMAGE},
    {"get_image_width get_image_height get_image_depth get_image_channel_data_type "
     "get_image_channel_order",
     "i:", 0, BUILTIN_IMAGE},
    {"get_image_array_size", "z:", 0, BUILTIN_IMAGE},
    {"get_image_dim", "i2:", 0, BUILTIN_IMAGE},
};

const struct builtin_entry *builtin_table_find(const char *name, size_t length) {
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        if (word_is_listed(entries[i].names, name, length))
            return &entries[i];
    return NULL;
}
