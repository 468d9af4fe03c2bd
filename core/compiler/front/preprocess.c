/* Directives: conditions, definitions, #line and messages. */
#include "compiler/front/preprocess.h"

#include "base/util.h"

#include <stdlib.h>

static bool is_named(const struct token *token, const char *name) {
    return token->kind == TOKEN_NAME && strcmp(token->symbol->name, name) == 0;
}

static void skip_line(struct lexer *lexer) {
    for (struct token token; lexer_next_in_line(lexer, &token);) {
    }
}

/* ---- Conditions ---- */

static bool opens_condition(const struct token *name) {
    return is_named(name, "if") || is_named(name, "ifdef") || is_named(name, "ifndef");
}

static bool continues_condition(const struct token *name) {
    return is_named(name, "endif") || is_named(name, "else") || is_named(name, "elif") ||
           is_named(name, "elifdef") || is_named(name, "elifndef");
}

static struct condition *innermost(struct preprocessor *preprocessor) {
    const struct open_file *file = &preprocessor->files.items[preprocessor->files.count - 1];
    const size_t count = preprocessor->conditions.count;
    return count > file->condition_count ? &preprocessor->conditions.items[count - 1] : NULL;
}

static void check_closed(struct preprocessor *preprocessor) {
    if (innermost(preprocessor))
        front_fail(preprocessor->front, innermost(preprocessor)->at, "this #if has no #endif");
}

/* Acts on one directive of a condition, and gives whether the text after it counts. */
static bool enter_branch(struct preprocessor *preprocessor, const struct token *name) {
    struct lexer *lexer = preprocess_lexer(preprocessor);
    struct condition *condition = innermost(preprocessor);
    if (!condition)
        front_fail(preprocessor->front, name->at, "#%s has no #if", name->symbol->name);
    if (is_named(name, "endif")) {
        preprocessor->conditions.count--;
        return true;
    }
    if (condition->has_else)
        front_fail(preprocessor->front, name->at, "#%s comes after #else", name->symbol->name);
    condition->has_else = is_named(name, "else");
    if (condition->was_taken)
        return false;
    if (strstr(name->symbol->name, "def"))
        condition->was_taken = !macro_read_name(preprocessor, lexer)->macro ==
                               (strstr(name->symbol->name, "ndef") != NULL);
    else
        condition->was_taken = condition->has_else || condition_read(preprocessor, lexer, name->at);
    return condition->was_taken;
}

/* Gives the name of the directive that ends the branch. */
static void skip_branch(struct preprocessor *preprocessor, struct token *out_name) {
    struct lexer *lexer = preprocess_lexer(preprocessor);
    for (size_t depth = 0;;) {
        lexer_next(lexer, out_name);
        if (out_name->kind == TOKEN_END)
            check_closed(preprocessor);
        if (out_name->kind != '#' || !out_name->starts_line)
            continue;
        lexer_next_in_line(lexer, out_name);
        if (depth == 0 && continues_condition(out_name))
            return;
        depth += opens_condition(out_name);
        depth -= is_named(out_name, "endif");
    }
}

/* ---- Other directives ---- */

static void renumber(struct preprocessor *preprocessor, struct lexer *lexer, struct location at) {
    struct front *front = preprocessor->front;
    const token_list line = macro_expand_line(preprocessor, lexer);
    const bool has_number = line.count && line.items[0].kind == TOKEN_NUMBER &&
                            strspn(line.items[0].text, "0123456789") == line.items[0].length;
    const uint64_t number = has_number ? strtoull(line.items[0].text, NULL, 10) : UINT64_MAX;
    if (number > INT32_MAX || (line.count > 1 && line.items[1].kind != TOKEN_STRING))
        front_fail(front, at, "expected '#line NUMBER' or '#line NUMBER \"FILE\"'");
    struct source_file *named = ARENA_NEW(front->arena, struct source_file);
    *named = *lexer->named;
    if (line.count > 1) {
        macro_charge(preprocessor, line.items[1].length, at);
        char *path = arena_allocate(front->arena, line.items[1].length, 1);
        literal_text(front, &line.items[1], path);
        named->path = path;
    }
    named->line_shift += (int64_t)number - 1 - (int32_t)lexer->line;
    lexer->line = (uint32_t)number - 1;
    lexer->named = named;
    macro_return_list(preprocessor, line);
}

static void report(struct preprocessor *preprocessor, const struct token *name) {
    struct lexer *lexer = preprocess_lexer(preprocessor);
    const char *text = lexer->next;
    const int length = (int)min_u64((size_t)(strchrnul(text, '\n') - text), 512);
    if (is_named(name, "error"))
        front_fail(preprocessor->front, name->at, "#error%.*s", length, text);
    front_warn(preprocessor->front, name->at, "#warning%.*s", length, text);
}

/* Gives whether it pushed tokens for the parser. */
static OWN_FRAME bool directive(struct preprocessor *preprocessor) {
    struct lexer *lexer = preprocess_lexer(preprocessor);
    const struct lexer before = *lexer;
    struct token name;
    if (!lexer_next_in_line(lexer, &name))
        return false;
    if (is_named(&name, "define")) {
        macro_define(preprocessor, lexer);
    } else if (is_named(&name, "undef")) {
        macro_read_name(preprocessor, lexer)->macro = NULL;
    } else if (opens_condition(&name) || continues_condition(&name)) {
        if (opens_condition(&name))
            VECTOR_PUSH(preprocessor->front->scratch, &preprocessor->conditions,
                        (struct condition){name.at});
        while (!enter_branch(preprocessor, &name))
            skip_branch(preprocessor, &name);
    } else if (is_named(&name, "pragma")) {
        return pragma_read(preprocessor, lexer, name.at);
    } else if (is_named(&name, "include")) {
        include_directive(preprocessor, name.at);
        return false;
    } else if (is_named(&name, "line") || name.kind == TOKEN_NUMBER) {
        if (name.kind == TOKEN_NUMBER) /* as another preprocessor writes it */
            *lexer = before;
        renumber(preprocessor, lexer, name.at);
    } else if (is_named(&name, "error") || is_named(&name, "warning")) {
        report(preprocessor, &name);
    } else {
        front_fail(preprocessor->front, name.at, "unknown directive #%.*s", TOKEN_TEXT(&name));
    }
    skip_line(lexer);
    return false;
}

bool directive_next(struct preprocessor *preprocessor, struct token *out) {
    if (preprocessor->has_unread) {
        preprocessor->has_unread = false;
        *out = preprocessor->unread;
        return true;
    }
    for (;;) {
        preprocessor->work_before_use = preprocessor->macro_work;
        lexer_next(preprocess_lexer(preprocessor), out);
        if (out->kind == '#' && out->starts_line) {
            if (directive(preprocessor))
                return false;
        } else if (out->kind == TOKEN_END) {
            check_closed(preprocessor);
            if (preprocessor->files.count == 1)
                return true;
            preprocessor->files.count--;
        } else {
            return true;
        }
    }
}

/* ---- The outer layer ---- */

static OWN_FRAME void pragma_operator(struct preprocessor *preprocessor, struct location at) {
    static const uint8_t kinds[] = {'(', TOKEN_STRING, ')'};
    struct token tokens[COUNT_OF(kinds)];
    for (size_t i = 0; i < COUNT_OF(kinds); i++) {
        macro_next(preprocessor, &tokens[i]);
        if (tokens[i].kind != kinds[i])
            front_fail(preprocessor->front, at, "expected '_Pragma(\"text\")'");
    }
    macro_charge(preprocessor, tokens[1].length, at);
    char *text = arena_allocate(preprocessor->front->scratch, tokens[1].length, 1);
    literal_text(preprocessor->front, &tokens[1], text);
    struct lexer lexer = lexer_open_text(preprocessor->front, text, at);
    pragma_read(preprocessor, &lexer, at);
}

void preprocess_next(struct preprocessor *preprocessor, struct token *out) {
    for (macro_next(preprocessor, out);
         out->kind == TOKEN_NAME && out->symbol == preprocessor->pragma;
         macro_next(preprocessor, out))
        pragma_operator(preprocessor, out->at);
}

static void apply_option(struct preprocessor *preprocessor, struct macro_option option) {
    struct front *front = preprocessor->front;
    const bool needs_body = !option.removes && !strchr(option.text, '=');
    char *text = arena_format(front->scratch, "%s%s", option.text, needs_body ? " 1" : "");
    if (strchr(text, '='))
        *strchr(text, '=') = ' ';
    for (char *at = text; (at = strpbrk(at, "\r\n"));)
        *at = ' ';
    struct lexer lexer = lexer_open(front, source_load(front, "<options>", text, strlen(text)));
    if (option.removes)
        macro_read_name(preprocessor, &lexer)->macro = NULL;
    else
        macro_define(preprocessor, &lexer);
}

void preprocess_start(struct preprocessor *preprocessor, struct front *front) {
    *preprocessor = (struct preprocessor){
        .front = front,
        .defined = front_symbol(front, "defined", strlen("defined")),
        .pragma = front_symbol(front, "_Pragma", strlen("_Pragma")),
    };
    predefined_install(preprocessor);
    for (size_t i = 0; i < front->macro_options.count; i++)
        apply_option(preprocessor, front->macro_options.items[i]);
    include_source(preprocessor);
}
