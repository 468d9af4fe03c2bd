/* `kiln conform`. */
#include "cli.h"

#include <conform.h>

outcome command_conform(int argc, char **argv) {
    enum { ONLY = FIRST_LONG_OPTION };
    static const struct option options[] = {{"only", required_argument, NULL, ONLY}, {0}};
    const char *selector = NULL, *only = NULL;
    struct option_reader reader = {argc, argv, "-:", options};
    for (int option; (option = next_option(&reader)) != NO_MORE;) {
        if (option == ONLY)
            only = optarg;
        else if (option == WORD && !selector)
            selector = optarg;
        else
            return bad_option(option, argv);
    }
    if (!selector)
        return complain(WRONG_USAGE, "name the backend to test, as in `kiln conform cpu`");
    const enum conform_result result = conform_main(selector, only);
    return result == CONFORM_PASSED        ? SUCCEEDED
           : result == CONFORM_WRONG_USAGE ? WRONG_USAGE
                                           : FAILED;
}
