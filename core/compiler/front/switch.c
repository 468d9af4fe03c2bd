/* Switches. A label in the switch's own body sends the statements after it to a new arm.
 *
 * One within an `if` or a loop is a jump into that statement, which the tree cannot hold. So the
 * switch enters the arm around the label, with a variable set to the label's number, and the arm is
 * rewritten to pass over all else until the label clears that variable:
 *
 *     case 0:                      case 0: case 1:
 *         do {                         if (sought <= 1) do {
 *             a;                           if (sought <= 0) a;
 *         case 1:                          if (sought <= 1) sought = 0;
 *             b;                           b;
 *         } while (c);                 } while (c);
 */
#include "compiler/front/check.h"

#include <stdlib.h>

struct label {
    uint64_t value;
    struct location at;
    uint32_t number; /* from 1 among the nested labels; else 0 */
};

struct open_switch {
    const struct type *type;
    struct statement_list *before; /* the list that the switch is to join */
    uint32_t first_variable;       /* that no label has skipped yet */
    VECTOR(struct switch_arm) arms;
    VECTOR(struct label) cases;
    struct label fallback; /* `default`, if it has a place */

    const struct expression *sought;           /* a place; NULL without nested labels */
    VECTOR(const struct statement *) arrivals; /* `sought = 0`, for each nested label */
    uint32_t passed;                           /* how many of them the rewriting has met */
};

/* ---- Code that the source lacks ---- */

static struct statement *add(struct parser *parser, struct statement_list *list,
                             enum statement_kind kind, const struct expression *expression) {
    struct statement *statement = parser_append(parser, list, kind, parser->token.at);
    statement->number = 0;
    statement->expression = expression;
    statement->at = expression ? expression->at : statement->at;
    return statement;
}

static const struct expression *add_variable(struct parser *parser, struct statement_list *list,
                                             const struct expression *value) {
    const struct declared declared = {value->type};
    struct variable *variable = parser_new_variable(parser, "a switch", &declared, value->at);
    const struct expression *place =
        check_variable(parser, EXPRESSION_VARIABLE, variable, value->at);
    add(parser, list, STATEMENT_DECLARE, NULL)->variable = variable;
    add(parser, list, STATEMENT_EXPRESSION, check_assign(parser, place, value, value->at));
    return place;
}

static struct statement *add_seek(struct parser *parser, struct statement_list *list,
                                  const struct open_switch *open, uint32_t number) {
    const struct location at = open->sought->at;
    return add(
        parser, list, STATEMENT_EXPRESSION,
        check_assign(parser, open->sought, check_integer(parser, TYPE_UINT, number, at), at));
}

/* Whether no label after that of this number is sought. */
static const struct expression *seeks_up_to(struct parser *parser, const struct open_switch *open,
                                            uint32_t number) {
    const struct location at = open->sought->at;
    return check_condition(parser, check_binary(parser, OPERATION_LESS_EQUAL, open->sought,
                                                check_integer(parser, TYPE_UINT, number, at), at));
}

/* ---- Nested labels ---- */

static void guard_list(struct parser *parser, struct open_switch *open,
                       const struct statement **link);

/* Gives whether the statement holds a label. While one is sought, its condition leads there. */
static bool guard_statement(struct parser *parser, struct open_switch *open,
                            struct statement *statement) {
    const uint32_t before = open->passed;
    if (before < open->arrivals.count && open->arrivals.items[before] == statement) {
        open->passed++;
        return true;
    }
    guard_list(parser, open, &statement->body);
    const uint32_t last_in_body = open->passed;
    guard_list(parser, open, &statement->other);
    if (open->passed != before && statement->expression && !statement->tests_last)
        statement->expression = check_condition(
            parser, check_conditional(parser, open->sought, seeks_up_to(parser, open, last_in_body),
                                      statement->expression, statement->at));
    return open->passed != before;
}

/* What follows the last label of a list needs no guard: nothing is sought by then. */
static void guard_list(struct parser *parser, struct open_switch *open,
                       const struct statement **link) {
    struct statement_list guarded = {link};
    while (*link) {
        struct statement *statement = (struct statement *)*link;
        if (!guard_statement(parser, open, statement)) {
            link = &statement->next;
            continue;
        }
        const struct statement *rest = statement->next;
        *link = statement->next = NULL;
        const struct statement *skipped = *guarded.tail;
        if (skipped)
            add(parser, &guarded, STATEMENT_IF, seeks_up_to(parser, open, 0))->body = skipped;
        add(parser, &guarded, STATEMENT_IF, seeks_up_to(parser, open, open->passed))->body =
            statement;
        link = guarded.tail;
        *link = rest;
    }
}

/* Adds a switch that only sets `sought`. */
static void add_choice(struct parser *parser, const struct open_switch *open,
                       const struct expression *subject) {
    const size_t count = open->cases.count + 1;
    struct switch_arm *arms = ARENA_ARRAY(parser->arena, struct switch_arm, count);
    uint64_t *values = ARENA_ARRAY(parser->arena, uint64_t, count);
    for (size_t i = 0; i < count; i++) {
        const bool is_default = i == open->cases.count;
        const struct label *label = is_default ? &open->fallback : &open->cases.items[i];
        values[i] = label->value;
        arms[i] = (struct switch_arm){&values[i], !is_default, is_default};
        struct statement_list body = {&arms[i].body};
        add_seek(parser, &body, open, label->number);
        add(parser, &body, STATEMENT_BREAK, NULL);
    }
    struct statement *choice = add(parser, open->before, STATEMENT_SWITCH, subject);
    choice->arms = arms;
    choice->arm_count = (uint32_t)count;
}

static void reach_nested_labels(struct parser *parser, struct open_switch *open,
                                struct statement *statement) {
    statement->expression =
        check_value(parser, add_variable(parser, open->before, statement->expression));
    add_choice(parser, open, statement->expression);
    for (size_t i = 0; i < open->arms.count; i++)
        guard_list(parser, open, &open->arms.items[i].body);
}

/* ---- Labels ---- */

/* The variables that are in scope at a label, and were declared within the switch. */
static void reserve_skipped(struct parser *parser, struct open_switch *open) {
    for (size_t i = parser->open_variables.count; i-- > 0;) {
        const struct variable *variable = parser->open_variables.items[i].variable;
        if (variable->index < open->first_variable)
            break;
        add(parser, open->before, STATEMENT_RESERVE, NULL)->variable = variable;
    }
    open->first_variable = (uint32_t)parser->variables.count;
}

/* Gives the label's number. */
static uint32_t place_label(struct parser *parser, struct open_switch *open,
                            struct statement_list *list, struct location at) {
    reserve_skipped(parser, open);
    if (list->owner == open) {
        if (open->arms.items[open->arms.count - 1].body)
            VECTOR_PUSH(parser->arena, &open->arms, (struct switch_arm){0});
        list->tail = &open->arms.items[open->arms.count - 1].body;
        return 0;
    }
    if (!open->sought)
        open->sought = add_variable(parser, open->before, check_integer(parser, TYPE_UINT, 0, at));
    open->first_variable = (uint32_t)parser->variables.count;
    PARSER_PUSH(parser, &open->arrivals, add_seek(parser, list, open, 0));
    return (uint32_t)open->arrivals.count;
}

void parse_case(struct parser *parser, struct statement_list *list) {
    struct open_switch *open = parser->open_switch;
    struct label label = {.at = parser->token.at};
    if (!open)
        parser_fail(parser, label.at, "this label is not within a switch");
    label.number = place_label(parser, open, list, label.at);
    struct switch_arm *arm = &open->arms.items[open->arms.count - 1];
    if (parser_accept(parser, KEYWORD_CASE)) {
        label.value =
            check_convert(parser, open->type, parse_integer(parser, "a case label"))->integer;
        PARSER_PUSH(parser, &open->cases, label);
        arm->value_count++;
    } else {
        if (open->fallback.at.file)
            parser_fail(parser, label.at, "this switch already has a default");
        open->fallback = label;
        arm->is_default = true;
        parser_advance(parser);
    }
    parser_expect(parser, ':');
}

/* ---- The switch ---- */

static int compare_labels(const void *left, const void *right) {
    const struct label *a = left, *b = right;
    return (a->value > b->value) - (a->value < b->value);
}

static OWN_FRAME void finish_switch(struct parser *parser, struct open_switch *open,
                                    struct statement *statement) {
    struct label *cases = open->cases.items;
    uint64_t *values = ARENA_ARRAY(parser->arena, uint64_t, open->cases.count);
    for (size_t i = 0; i < open->cases.count; i++)
        values[i] = cases[i].value;
    for (size_t i = 0; i < open->arms.count; values += open->arms.items[i++].value_count)
        open->arms.items[i].values = values;
    statement->arms = open->arms.items;
    statement->arm_count = (uint32_t)open->arms.count;

    if (cases)
        qsort(cases, open->cases.count, sizeof *cases, compare_labels);
    for (size_t i = 1; i < open->cases.count; i++)
        if (cases[i].value == cases[i - 1].value)
            parser_fail(parser, cases[i].at, "this case has the same value as that on line %u",
                        cases[i - 1].at.line);
    if (open->sought)
        reach_nested_labels(parser, open, statement);
    statement_link(open->before, statement);
}

void parse_switch(struct parser *parser, struct statement_list *list) {
    const struct statement *unlinked = NULL; /* until its labels have added what must precede it */
    struct statement *statement = parser_append(parser, &(struct statement_list){&unlinked},
                                                STATEMENT_SWITCH, parser->token.at);
    parser_advance(parser);
    parser_expect(parser, '(');
    const struct expression *value = check_promoted(parser, parse_expression(parser));
    if (!type_is_integer(value->type) || value->type->lanes != 1)
        parser_fail(parser, value->at, "a switch needs an integer, not %s",
                    NAME_OF(parser, value->type));
    parser_expect(parser, ')');
    statement->expression = value;

    struct open_switch *open = ARENA_NEW(parser->front->scratch, struct open_switch);
    struct open_switch *outer = parser->open_switch;
    *open = (struct open_switch){value->type, list, (uint32_t)parser->variables.count};
    VECTOR_PUSH(parser->arena, &open->arms, (struct switch_arm){0});
    parser->open_switch = open;
    parser->switch_count++;
    parse_body(parser, (struct statement_list){&open->arms.items[0].body, open});
    parser->switch_count--;
    parser->open_switch = outer;
    finish_switch(parser, open, statement);
}
