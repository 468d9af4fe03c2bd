/* Each function that mock.c does not define succeeds and does nothing. */
#include "cuda/driver.h"

#define SUCCEEDS(name, ...)                                                                        \
    __attribute__((weak, visibility("default"))) CUresult name(void);                              \
    CUresult name(void) { return CUDA_SUCCESS; }

#ifdef MOCK_HAS_REQUIRED
CUDA_REQUIRED_FUNCTIONS(SUCCEEDS)
#endif
#ifdef MOCK_HAS_OPTIONAL
CUDA_OPTIONAL_FUNCTIONS(SUCCEEDS)
#endif
