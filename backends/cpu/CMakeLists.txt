kiln_add_backend(cpu)

# The start of every generated kernel, as the bytes of a C initialiser.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS vectors.inc)
file(READ vectors.inc text HEX)
string(REGEX REPLACE "(..)" "0x\\1," text "${text}")
file(CONFIGURE OUTPUT vectors_text.inc CONTENT "${text}\n")
target_include_directories(kiln-cpu-objects PRIVATE ${CMAKE_CURRENT_BINARY_DIR})
target_include_directories(kiln-cpu-objects SYSTEM PRIVATE ${XXHASH_INCLUDE_DIR})
