# Only the headers: the plugin opens the loader itself.
find_path(VULKAN_INCLUDE_DIR vulkan/vulkan_core.h REQUIRED)
kiln_add_backend(vulkan)
target_include_directories(kiln-vulkan-objects SYSTEM PRIVATE ${VULKAN_INCLUDE_DIR})
