/* `kiln conform`. */
#include "cli.h"

#include <conform.h>
#include <getopt.h>

outcome command_conform(int argc, char **argv) {
    enum { WORD = 1, ONLY = 256 };
    static const struct option options[] = {{"only", required_argument, NULL, ONLY}, {0}};
    const char *selector = NULL, *only = NULL;
    for (int option; (option = getopt_long(argc, argv, "-:", options, NULL)) != -1;) {
        if (option == ONLY)
            only = optarg;
        else if (option == WORD && !selector)
            selector = optarg;
        else
            return bad_option(option, argv);
    }
    if (!selector)
        return complain(WRONG_USAGE, "name the backend to test, as in `kiln conform cpu`");
    return conform_main(selector, only) == CONFORM_PASSED ? SUCCEEDED : FAILED;
}
