/* `kiln cache`. */
#include "cli.h"

#include <inttypes.h>
#include <string.h>

outcome command_cache(int argc, char **argv) {
    const bool clear = argc == 2 && strcmp(argv[1], "clear") == 0;
    if (!clear && !(argc == 2 && strcmp(argv[1], "info") == 0))
        return complain(WRONG_USAGE, "write `kiln cache info` or `kiln cache clear`");
    kiln_cache_stats stats;
    TRY(check(kiln_cache_usage(&stats)));
    if (!stats.path[0]) {
        puts("the cache is off; set KILN_CACHE_DIR to a folder to turn it on");
    } else if (clear) {
        TRY(check(kiln_cache_clear()));
        printf("removed %" PRIu64 " entries (", stats.kernel_count + stats.tuning_count);
        print_bytes(stats.bytes);
        printf(") from %s\n", stats.path);
    } else {
        printf("folder:  %s\nkernels: %" PRIu64 "\ntuning:  %" PRIu64 "\nsize:    ", stats.path,
               stats.kernel_count, stats.tuning_count);
        print_bytes(stats.bytes);
        fputs(" of ", stdout);
        print_bytes(stats.limit_bytes);
        putchar('\n');
    }
    return SUCCEEDED;
}
