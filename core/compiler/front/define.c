/* The definitions of macros. */
#include "compiler/front/preprocess.h"

#include "base/util.h"

struct symbol *macro_read_name(struct preprocessor *preprocessor, struct lexer *lexer) {
    struct token name;
    lexer_next_in_line(lexer, &name);
    if (name.kind != TOKEN_NAME || name.symbol == preprocessor->defined)
        front_fail(preprocessor->front, name.at, "expected the name of a macro");
    return name.symbol;
}

static void read_parameters(struct preprocessor *preprocessor, struct lexer *lexer,
                            struct macro *macro, token_list *parameters) {
    struct front *front = preprocessor->front;
    struct token token;
    lexer_next_in_line(lexer, &token);
    for (bool more = token.kind != ')'; more;) {
        struct token name = token;
        if (token.kind == TOKEN_ELLIPSIS)
            name.symbol = front_symbol(front, "__VA_ARGS__", strlen("__VA_ARGS__"));
        else if (token.kind == TOKEN_NAME && !name.symbol->parameter)
            lexer_next_in_line(lexer, &token);
        else
            front_fail(front, token.at, "expected a new name for a macro's parameter");
        if (macro->parameter_count == MAX_ARGUMENTS)
            front_fail(front, token.at, "a macro has at most %d parameters", MAX_ARGUMENTS);
        name.symbol->parameter = (uint16_t)++macro->parameter_count;
        VECTOR_PUSH(preprocessor->front->scratch, parameters, name);

        macro->is_variadic = token.kind == TOKEN_ELLIPSIS;
        more = token.kind == ',';
        if (macro->is_variadic || more)
            lexer_next_in_line(lexer, &token);
    }
    if (token.kind != ')')
        front_fail(front, token.at, "expected ')' after a macro's parameters");
}

static void check_operators(struct front *front, const struct macro *macro) {
    for (size_t i = 0; i < macro->body_count; i++) {
        const struct token *token = &macro->body[i];
        const bool is_last = i + 1 == macro->body_count;
        if (token->kind == TOKEN_PASTE && (i == 0 || is_last))
            front_fail(front, token->at, "'##' needs a token on each side");
        if (token->kind == '#' && macro->kind == MACRO_FUNCTION &&
            (is_last || token[1].kind != TOKEN_PARAMETER))
            front_fail(front, token->at, "'#' must be followed by a parameter of the macro");
    }
}

void macro_read_body(struct preprocessor *preprocessor, struct lexer *lexer, struct macro *macro) {
    token_list body = macro_take_list(preprocessor);
    for (struct token token; lexer_next_in_line(lexer, &token);) {
        if (token.kind == TOKEN_NAME && token.symbol->parameter) {
            token.kind = TOKEN_PARAMETER;
            token.value = token.symbol->parameter - 1U;
        }
        macro_charge(preprocessor, 1, token.at);
        VECTOR_PUSH(preprocessor->front->scratch, &body, token);
    }
    macro->body = (const void *)arena_copy(preprocessor->front->scratch, body.items,
                                           body.count * sizeof *body.items);
    macro->body_count = body.count;
    macro_return_list(preprocessor, body);
    check_operators(preprocessor->front, macro);
}

static bool same_definition(const struct macro *a, const struct macro *b) {
    bool same = a->kind == b->kind && a->parameter_count == b->parameter_count &&
                a->body_count == b->body_count;
    for (size_t i = 0; same && i < a->body_count; i++)
        same = a->body[i].length == b->body[i].length &&
               memcmp(a->body[i].text, b->body[i].text, a->body[i].length) == 0;
    return same;
}

struct macro *macro_define(struct preprocessor *preprocessor, struct lexer *lexer) {
    struct symbol *name = macro_read_name(preprocessor, lexer);
    const struct location at = {lexer->named, lexer->line,
                                (uint32_t)max_u64(lexer->next - lexer->line_start, name->length) -
                                    name->length + 1};
    struct macro *macro = ARENA_NEW(preprocessor->front->scratch, struct macro);
    token_list parameters = macro_take_list(preprocessor);
    if (*lexer->next == '(') {
        lexer->next++;
        macro->kind = MACRO_FUNCTION;
        read_parameters(preprocessor, lexer, macro, &parameters);
    }
    macro_read_body(preprocessor, lexer, macro);
    for (size_t i = 0; i < parameters.count; i++)
        parameters.items[i].symbol->parameter = 0;
    macro_return_list(preprocessor, parameters);
    if (name->macro && !name->macro->is_predefined && !same_definition(name->macro, macro))
        front_warn(preprocessor->front, at, "the macro %s is redefined", name->name);
    return name->macro = macro;
}
