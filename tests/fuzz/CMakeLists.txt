# Every build compiles the fuzz target. Only one with libFuzzer's coverage links it:
#   CC=clang cmake --preset asan -B build/fuzz -DKILN_SANITIZE=address,undefined,fuzzer-no-link
#   ninja -C build/fuzz fuzz-compile && tests/fuzz/seeds.py build/fuzz/seeds
#   cd build/fuzz && tests/fuzz-compile -max_total_time=1200 -max_len=8192 -dict=seeds.dict seeds
if(KILN_SANITIZE MATCHES fuzzer)
  add_executable(fuzz-compile compile.c)
  target_link_options(fuzz-compile PRIVATE -fsanitize=fuzzer LINKER:--wrap=stat)
else()
  add_library(fuzz-compile OBJECT compile.c)
endif()
target_include_directories(fuzz-compile PRIVATE ${PROJECT_SOURCE_DIR}/core)
target_link_libraries(fuzz-compile PRIVATE kiln-internal)
