# Compiler settings, and the shape of the build tree, which is that of an installed Kiln.
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_INTERPROCEDURAL_OPTIMIZATION OFF) # the static libraries are sealed with objcopy
set(CMAKE_BUILD_RPATH_USE_ORIGIN ON)
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)
set(CMAKE_ARCHIVE_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib)

add_compile_definitions(_GNU_SOURCE)
add_compile_options(
  -Wall -Wextra -Wshadow -Wformat=2 -Wno-format-nonliteral -Wvla -Wno-missing-field-initializers
  "$<$<COMPILE_LANGUAGE:C>:-Wstrict-prototypes;-Wmissing-prototypes>"
  "$<$<C_COMPILER_ID:GNU>:-Wno-format-truncation>"
  -ffp-contract=off -fno-semantic-interposition)
add_link_options(LINKER:--build-id)
if(KILN_WERROR)
  add_compile_options(-Werror)
endif()
if(KILN_SANITIZE)
  add_compile_options(-fsanitize=${KILN_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${KILN_SANITIZE})
endif()

find_package(Threads REQUIRED)

# Adds each subfolder of the current one that has a CMakeLists.txt.
function(kiln_add_subdirectories)
  file(GLOB lists CONFIGURE_DEPENDS */CMakeLists.txt)
  foreach(list IN LISTS lists)
    cmake_path(GET list PARENT_PATH folder)
    add_subdirectory(${folder})
  endforeach()
endfunction()

# kiln_embed_glsl(TARGET NAME.comp) compiles a compute shader to the array NAME_comp in NAME_comp.h,
# for tests and benchmarks.
function(kiln_embed_glsl target shader)
  find_program(GLSLANG glslangValidator REQUIRED)
  cmake_path(GET shader FILENAME name)
  string(MAKE_C_IDENTIFIER ${name} name)
  add_custom_command(OUTPUT ${name}.h DEPENDS ${shader} COMMAND ${GLSLANG} --quiet
    --target-env vulkan1.2 --vn ${name} -o ${name}.h ${CMAKE_CURRENT_SOURCE_DIR}/${shader})
  target_sources(${target} PRIVATE ${name}.h)
  target_include_directories(${target} SYSTEM PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
endfunction()
