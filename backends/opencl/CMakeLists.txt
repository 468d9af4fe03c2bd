find_path(OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)
include_directories(SYSTEM ${OPENCL_INCLUDE_DIR})
kiln_add_backend(opencl)
