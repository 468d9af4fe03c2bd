/* Workloads from a list. Each line is
 *
 *     FILE KERNEL GLOBAL_X GLOBAL_Y LOCAL_X LOCAL_Y [-DNAME=VALUE]... ARGUMENT...
 *
 * An argument is an int or a float, or for a buffer COUNT[@MIDDLE]: so many random floats
 * within 0.5 of MIDDLE, or of 1. */
#include "workload.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char blanks[] = " \t\r\n";

static char *read_source(const char *folder, const char *name) {
    char path[4096], *text = NULL;
    size_t capacity = 0;
    snprintf(path, sizeof path, "%s/%s", name[0] == '/' ? "" : folder, name);
    FILE *file = fopen(path, "r");
    if (!file || getdelim(&text, &capacity, 0, file) < 0)
        bench_fail("cannot read %s: %s", path, file ? "it is empty" : strerror(errno));
    fclose(file);
    return text;
}

static double parse_number(const struct workload *workload, const char *word, double least) {
    char *end = NULL;
    const double number = word ? strtod(word, &end) : 0;
    if (!word || *end || !(number >= least && number <= INT32_MAX))
        bench_fail("%s: expected a number from %.0f to %d, but found %s", workload->name, least,
                   INT32_MAX, word ? word : "the end of the line");
    return number;
}

static struct argument parse_argument(struct workload *workload, char *word,
                                      const kiln_parameter_info *parameter) {
    if (parameter->kind == KILN_PARAMETER_BUFFER) {
        const char *count = word ? strsep(&word, "@") : NULL;
        const float middle = word ? (float)parse_number(workload, word, INT32_MIN) : 1;
        workload_random(workload, (size_t)parse_number(workload, count, 1), middle - 0.5F,
                        middle + 0.5F);
        return BUFFER((int32_t)workload->buffer_count - 1);
    }
    if (parameter->kind != KILN_PARAMETER_VALUE || parameter->bytes != 4 || parameter->lanes != 1)
        bench_fail("%s: a list cannot give %s, a %s", workload->name, parameter->name,
                   parameter->type_name);
    const double number = parse_number(workload, word, INT32_MIN);
    return parameter->type == KILN_TYPE_F32 ? FLOAT((float)number) : INT(number);
}

void list_parse(struct workload *workload, char *line, const char *folder, kiln_client *client) {
    struct step *step = &workload->steps[workload->step_count++];
    char *rest = NULL;
    const char *file = strtok_r(line, blanks, &rest);
    step->kernel = strtok_r(NULL, blanks, &rest);
    if (!step->kernel)
        bench_fail("%s: the line names no kernel", file);
    snprintf(workload->name, sizeof workload->name, "%.*s %s", (int)strcspn(file, "."), file,
             step->kernel);
    for (size_t i = 0; i < 4; i++)
        (i < 2 ? step->global : step->local)[i % 2] =
            (size_t)parse_number(workload, strtok_r(NULL, blanks, &rest), 1);
    char *word = strtok_r(NULL, blanks, &rest);
    for (size_t used = 0; word && strncmp(word, "-D", 2) == 0;
         word = strtok_r(NULL, blanks, &rest)) {
        used += (size_t)snprintf(workload->options + used, sizeof workload->options - used, "%s ",
                                 word);
        if (used >= sizeof workload->options)
            bench_fail("%s: its options are too long", workload->name);
    }
    workload->source = read_source(folder, file);
    workload->tolerance = 1e-3;

    kiln_program *program = NULL;
    kiln_kernel *kernel = NULL;
    BENCH_KILN(kiln_program_create(client, workload->source, workload->options, &program));
    BENCH_KILN(kiln_program_kernel(program, step->kernel, &kernel));
    const uint32_t count = kiln_kernel_describe(kernel)->parameter_count;
    for (uint32_t i = 0; i < count && i < MAX_ARGUMENTS; i++, word = strtok_r(NULL, blanks, &rest))
        step->arguments[i] = parse_argument(workload, word, kiln_kernel_parameter(kernel, i));
    if (word || count > MAX_ARGUMENTS)
        bench_fail("%s: too many arguments", workload->name);
    kiln_kernel_release(kernel);
    kiln_program_release(program);
}
