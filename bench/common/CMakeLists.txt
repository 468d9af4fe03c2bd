find_package(PkgConfig REQUIRED)
pkg_check_modules(CJSON REQUIRED IMPORTED_TARGET libcjson)
find_path(OPENCL_INCLUDE_DIR CL/cl.h REQUIRED)

add_library(kiln-bench-common STATIC measure.c raw_cuda.c raw_opencl.c report.c)
target_include_directories(kiln-bench-common PUBLIC . ${PROJECT_SOURCE_DIR}/backends)
target_include_directories(kiln-bench-common SYSTEM PUBLIC ${OPENCL_INCLUDE_DIR})
target_link_libraries(kiln-bench-common PUBLIC kiln kiln-kit PRIVATE PkgConfig::CJSON)
