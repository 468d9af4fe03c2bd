file(GLOB sources CONFIGURE_DEPENDS *.c)
add_library(kiln-conform STATIC ${sources})
target_include_directories(kiln-conform INTERFACE .)
target_link_libraries(kiln-conform PUBLIC kiln PRIVATE Threads::Threads m ${CMAKE_DL_LIBS})
