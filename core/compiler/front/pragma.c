/* Pragmas. Those that matter to the parser reach it as tokens; unknown ones mean nothing. */
#include "compiler/front/preprocess.h"

static bool is_one_of(const struct token *token, const char *names) {
    return token->kind == TOKEN_NAME && word_is_listed(names, token->text, token->length);
}

static void send(struct preprocessor *preprocessor, struct token name, enum token_kind kind,
                 uint32_t value) {
    token_list list = macro_take_list(preprocessor);
    name.kind = kind;
    name.value = value;
    VECTOR_PUSH(preprocessor->front->scratch, &list, name);
    macro_push_list(preprocessor, list);
}

/* The count is left for the parser, since it may name constants. Pushed lists are read last
 * first. */
static void unroll(struct preprocessor *preprocessor, struct lexer *lexer,
                   const struct token *name) {
    const token_list count = macro_expand_line(preprocessor, lexer);
    for (size_t i = 0; i < count.count; i++) {
        count.items[i].is_painted = true;
        count.items[i].at = lexer->file ? count.items[i].at : name->at;
    }
    send(preprocessor, *name, TOKEN_UNROLL_END, 0);
    macro_push_list(preprocessor, count);
    send(preprocessor, *name, TOKEN_UNROLL,
         is_one_of(name, "unroll") ? UNROLL_FULLY : UNROLL_NEVER);
}

static void pack(struct preprocessor *preprocessor, struct lexer *lexer, const struct token *name) {
    struct front *front = preprocessor->front;
    const token_list line = macro_expand_line(preprocessor, lexer);
    if (line.count <= 2)
        preprocessor->pack = 0;
    for (size_t i = 0; i < line.count; i++) {
        const struct token *token = &line.items[i];
        union number value = {0};
        if (is_one_of(token, "push")) {
            VECTOR_PUSH(front->scratch, &preprocessor->saved_packs, preprocessor->pack);
        } else if (is_one_of(token, "pop") && preprocessor->saved_packs.count) {
            preprocessor->pack = preprocessor->saved_packs.items[--preprocessor->saved_packs.count];
        } else if (token->kind == TOKEN_NUMBER &&
                   literal_number(front, token, TYPE_FLOAT, &value) == TYPE_INT &&
                   __builtin_popcountll(value.integer) <= 1) {
            preprocessor->pack = (uint32_t)value.integer;
        } else if (token->kind != '(' && token->kind != ',' && token->kind != ')') {
            front_fail(front, name->at,
                       "#pragma pack takes a power of two, push, or a pop that matches one");
        }
    }
    macro_return_list(preprocessor, line);
    send(preprocessor, *name, TOKEN_PACK, preprocessor->pack);
}

/* Gives whether it pushed tokens. Extensions are always on, so their pragma is only checked. */
static bool standard_pragma(struct preprocessor *preprocessor, struct lexer *lexer,
                            struct location at) {
    struct token topic, word;
    lexer_next_in_line(lexer, &topic);
    lexer_next_in_line(lexer, &word);
    if (is_one_of(&topic, "FP_CONTRACT")) {
        if (!is_one_of(&word, "ON OFF DEFAULT on off default"))
            front_fail(preprocessor->front, at, "FP_CONTRACT takes ON, OFF or DEFAULT");
        send(preprocessor, topic, TOKEN_CONTRACT, !is_one_of(&word, "OFF off"));
        return true;
    }
    if (is_one_of(&topic, "EXTENSION") && word.kind == TOKEN_NAME && !word.symbol->macro &&
        !is_one_of(&word, "all")) {
        struct token state;
        lexer_next_in_line(lexer, &state);
        lexer_next_in_line(lexer, &state);
        if (is_one_of(&state, "enable require"))
            front_warn(preprocessor->front, at, "the extension %s is not available here",
                       word.symbol->name);
    }
    return false;
}

bool pragma_read(struct preprocessor *preprocessor, struct lexer *lexer, struct location at) {
    struct token name;
    lexer_next_in_line(lexer, &name);
    name.at = at;
    if (is_one_of(&name, "unroll nounroll")) {
        unroll(preprocessor, lexer, &name);
        return true;
    }
    if (is_one_of(&name, "pack")) {
        pack(preprocessor, lexer, &name);
        return true;
    }
    if (is_one_of(&name, "once"))
        include_only_once(preprocessor);
    const bool pushed = is_one_of(&name, "OPENCL STDC") && standard_pragma(preprocessor, lexer, at);
    while (lexer_next_in_line(lexer, &name)) {
    }
    return pushed;
}
