cmake_minimum_required(VERSION 3.21)
project(KilnTemplateBackend LANGUAGES C)

if(NOT TARGET Kiln::kit)
  find_package(Kiln REQUIRED)
endif()

# The file must be libkiln-NAME.so, with the NAME that plugin.c gives.
add_library(kiln-template MODULE plugin.c)
target_link_libraries(kiln-template PRIVATE Kiln::kit Kiln::plugin-api)
set_target_properties(kiln-template PROPERTIES C_STANDARD 11 C_VISIBILITY_PRESET hidden)
