# A user's project. The tests copy it out of the checkout, and give it Kiln in one of two ways.
cmake_minimum_required(VERSION 3.21)
project(Consumer LANGUAGES ${LANGUAGE})

if(KILN_URL)
  include(FetchContent)
  FetchContent_Declare(Kiln GIT_REPOSITORY ${KILN_URL} GIT_TAG main)
  set(KILN_BACKENDS cpu)
  FetchContent_MakeAvailable(Kiln)
else()
  find_package(Kiln 0.1 REQUIRED)
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_CXX_STANDARD 17)
add_compile_options(-Wall -Wextra -Wpedantic -Werror)
set_source_files_properties(main.c PROPERTIES LANGUAGE ${LANGUAGE})

foreach(program with-plugins one-file)
  add_executable(${program} main.c)
  kiln_embed_kernels(${program} kernels/scale.cl
    INCLUDE_DIRECTORIES shared OPTIONS -DOFFSET=1 CHECK_OPTIONS -DSIGN=1)
endforeach()

target_link_libraries(with-plugins PRIVATE Kiln::kiln)
target_link_libraries(one-file PRIVATE Kiln::static)
foreach(backend cpu cuda opencl vulkan)
  target_link_libraries(one-file PRIVATE $<TARGET_NAME_IF_EXISTS:Kiln::static-${backend}>)
endforeach()
