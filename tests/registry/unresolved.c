/* A plugin that needs a function which no library has. */
#include <kiln/plugin.h>

const kiln_plugin *function_of_a_missing_library(void);

KILN_PLUGIN_ENTRY(unresolved) { return function_of_a_missing_library(); }
