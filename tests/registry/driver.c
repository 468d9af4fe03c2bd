/* A shared library that is no plugin. It also plays a driver that lacks its newer function. */
#include <kiln/types.h>

KILN_EXPORT int driver_old_function(void);
int driver_old_function(void) { return 42; }
