/* Goes into each backend's static library, so that linking one is all a program has to do. */
#include <kiln/device.h>
#include <kiln/plugin.h>

/* Sealing the library renames this to kiln_plugin_entry_NAME. */
kiln_plugin_entry_fn kiln_plugin_entry;

/* The earliest priority that is not reserved: the program's own constructors may use Kiln. */
__attribute__((constructor(101))) static void register_backend(void) {
    /* There is nobody to tell of a failure yet. Asking for the backend will say it is missing. */
    const kiln_status status = kiln_backend_register(kiln_plugin_entry);
    (void)status;
}
