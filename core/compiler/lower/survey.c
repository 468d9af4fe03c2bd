/* One walk over a function, for what lowering must know before it meets it in the tree. */
#include "compiler/lower/lower.h"

struct walk {
    struct lowering *lowering;
    struct survey *survey;
    const struct statement *last_return; /* the one that ends the body, if any */
};

bool *lower_continues(struct lowering *lowering, const struct statement *loop) {
    return lower_memo(lowering, MEMO_CONTINUES, NULL, loop, sizeof(bool));
}

static void walk_statements(const struct walk *walk, const struct statement *statement,
                            const struct statement *loop, bool is_arm) {
    for (; statement; statement = statement->next) {
        if (statement->kind == STATEMENT_DECLARE)
            walk->survey->is_skippable[statement->variable->index] = is_arm;
        if (statement->kind == STATEMENT_CONTINUE)
            *lower_continues(walk->lowering, loop) = true;
        if (statement->kind == STATEMENT_RETURN && statement != walk->last_return)
            walk->survey->returns_early = true;
        walk_statements(walk, statement->body, statement->kind == STATEMENT_LOOP ? statement : loop,
                        false);
        walk_statements(walk, statement->other, loop, false);
        for (uint32_t i = 0; i < statement->arm_count; i++)
            walk_statements(walk, statement->arms[i].body, loop, true);
    }
}

const struct statement *lower_last_statement(const struct statement *statement) {
    while (statement && statement->next)
        statement = statement->next;
    return statement;
}

const struct survey *lower_survey(struct lowering *lowering, const struct function *function) {
    struct survey *survey = lower_memo(lowering, MEMO_SURVEY, NULL, function, sizeof *survey);
    if (!survey->is_skippable) {
        survey->is_skippable = ARENA_ARRAY(lowering->arena, bool, function->variable_count + 1);
        const struct walk walk = {lowering, survey, lower_last_statement(function->body)};
        walk_statements(&walk, function->body, NULL, false);
    }
    return survey;
}
