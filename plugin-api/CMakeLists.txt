add_library(kiln-plugin-api INTERFACE)
add_library(Kiln::plugin-api ALIAS kiln-plugin-api)
target_include_directories(kiln-plugin-api INTERFACE
  $<BUILD_INTERFACE:${CMAKE_CURRENT_SOURCE_DIR}> $<INSTALL_INTERFACE:include>)
