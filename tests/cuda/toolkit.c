/* The facts according to the toolkit. A function whose parameters differ does not compile. */
#define __CUDA_API_VERSION_INTERNAL /* declares each symbol under its own name */
#include <cuda.h>

#include "facts.h"

#define SAME_TYPE(name, ...)                                                                       \
    _Static_assert(__builtin_types_compatible_p(__typeof__(name), CUresult(__VA_ARGS__)), #name);

#if CUDA_VERSION >= 13000 /* an older one lacks some of the names */
CUDA_REQUIRED_FUNCTIONS(SAME_TYPE)
CUDA_OPTIONAL_FUNCTIONS(SAME_TYPE)

const struct fact toolkit_facts[] = {ALL_FACTS};
#endif
