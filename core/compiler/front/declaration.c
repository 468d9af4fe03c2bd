/* Declarations of types, variables and functions. */
#include "compiler/front/check.h"

#include "base/util.h"

/* ---- Variables ---- */

struct variable *parser_new_variable(struct parser *parser, const char *name,
                                     const struct declared *declared, struct location at) {
    struct variable *variable = ARENA_NEW(parser->arena, struct variable);
    *variable = (struct variable){
        .name = name,
        .type = declared->type,
        .at = at,
        .qualifiers = declared->qualifiers,
        .alignment = (uint32_t)max_u64(declared->alignment, declared->type->alignment),
        .is_restrict = declared->is_restrict};
    check_usable(parser, declared->type, at);
    if (declared->qualifiers.space != SPACE_PRIVATE) {
        variable->index = parser->variable_count++;
    } else if (parser->routine) {
        variable->index = (uint32_t)parser->variables.count;
        PARSER_PUSH(parser, &parser->variables, variable);
        PARSER_PUSH(parser, &parser->open_variables,
                    (struct open_variable){variable, parser->scope});
    }
    return variable;
}

uint8_t *parser_constant_data(struct parser *parser, size_t bytes, struct location at) {
    parser->constant_bytes += bytes;
    if (parser->constant_bytes > MAX_CONSTANT_BYTES)
        parser_fail(parser, at, "the program has more than %d MiB of __constant data",
                    MAX_CONSTANT_BYTES >> 20);
    return arena_allocate(parser->arena, bytes, 1);
}

/* What lasts as long as the program must be __constant. Many drivers take `const` for that. */
static void settle_space(struct parser *parser, const struct specifiers *specifiers,
                         struct declarator *declarator) {
    struct qualifiers *qualifiers = &declarator->declared.qualifiers;
    const char *name = declarator->name->name;
    const bool is_lasting = !parser->routine || specifiers->storage;
    if (is_lasting && qualifiers->space == SPACE_PRIVATE &&
        (qualifiers->is_const || declarator->declared.type->kind == TYPE_IMAGE))
        qualifiers->space = SPACE_CONSTANT;
    if (qualifiers->space == SPACE_CONSTANT)
        return;
    if (!parser->routine || (is_lasting && qualifiers->space != SPACE_LOCAL))
        parser_fail(parser, declarator->at,
                    "'%s' must be __constant, as must all that is static or outside functions",
                    name);
    if (qualifiers->space == SPACE_GLOBAL)
        parser_fail(parser, declarator->at, "'%s' cannot be __global, only point there", name);
    if (qualifiers->space == SPACE_LOCAL && !parser->routine->function.is_kernel)
        parser_fail(parser, declarator->at, "only a kernel may declare a __local variable");
}

/* The variable that an `extern` declaration has promised or now refers to, if there is one. */
static struct variable *find_declared(struct parser *parser, const struct declarator *declarator,
                                      bool is_extern) {
    const struct binding *old = declarator->name->binding;
    if (!old || old->kind != BINDING_VARIABLE ||
        old->variable->qualifiers.space != SPACE_CONSTANT ||
        (!is_extern && (old->scope != parser->scope || old->variable->data)))
        return NULL;
    const struct type *known = old->variable->type, *type = declarator->declared.type;
    const bool is_open = known->kind == TYPE_ARRAY && type->kind == TYPE_ARRAY &&
                         (known->is_incomplete || type->is_incomplete);
    if (!(is_open ? type_equal(known->element, type->element) : type_equal(known, type)) ||
        declarator->declared.qualifiers.space != SPACE_CONSTANT)
        parser_fail(parser, declarator->at, "'%s' was declared before, as __constant %s",
                    declarator->name->name, NAME_OF(parser, known));
    if (known->is_incomplete)
        old->variable->type = type;
    return old->variable;
}

static void declare_variable(struct parser *parser, const struct specifiers *specifiers,
                             struct declarator *declarator, struct statement_list *list) {
    const struct location at = declarator->at;
    const bool has_value = parser_accept(parser, '=');
    const bool is_extern = specifiers->storage == KEYWORD_EXTERN && !has_value;
    struct declared *declared = &declarator->declared;
    settle_space(parser, specifiers, declarator);
    const enum space space = declared->qualifiers.space;
    if (declared->type->kind != TYPE_ARRAY || !(has_value || is_extern))
        parser_need_complete(parser, declared->type, at);
    if (space == SPACE_LOCAL && has_value)
        parser_fail(parser, at, "a __local variable cannot have an initial value");
    if (space == SPACE_CONSTANT && !has_value && !is_extern)
        parser_fail(parser, at, "a __constant variable needs an initial value");

    declared->alignment = (uint32_t)max_u64(declared->alignment, declarator->attributes.alignment);
    struct variable *variable = find_declared(parser, declarator, is_extern);
    if (!variable) {
        variable = parser_new_variable(parser, declarator->name->name, declared, at);
        scope_declare(parser, declarator->name, at, BINDING_VARIABLE)->variable = variable;
    }
    if (has_value)
        parse_initializer(parser, variable);
    if (space == SPACE_PRIVATE)
        parser_append(parser, list, STATEMENT_DECLARE, at)->variable = variable;
    if (space == SPACE_LOCAL)
        parser->routine->local_bytes += variable->type->bytes;
}

static OWN_FRAME void declare_type(struct parser *parser, struct specifiers *specifiers,
                                   const struct declarator *declarator) {
    struct declared declared = declarator->declared;
    if (declarator->parameters)
        parser_fail(parser, declarator->at, "OpenCL C has no types for functions");
    if (declarator->attributes.alignment)
        declared.alignment = declarator->attributes.alignment;
    if (declarator->attributes.is_packed)
        front_warn(parser->front, declarator->at,
                   "packed is ignored here; put it after 'struct' or after the closing brace");
    if (specifiers->is_new_unnamed_record && declared.type == specifiers->base.type) {
        ((struct type *)declared.type)->name = declarator->name->name;
        specifiers->is_new_unnamed_record = false;
    }
    const struct binding *old = declarator->name->binding;
    if (old && old->kind == BINDING_TYPE && type_equal(old->declared.type, declared.type))
        scope_bind(parser, &declarator->name->binding, BINDING_TYPE)->declared = declared;
    else
        scope_declare(parser, declarator->name, declarator->at, BINDING_TYPE)->declared = declared;
}

/* ---- Functions ---- */

static bool same_parameters(const parameter_list *a, const parameter_list *b) {
    bool same = a->count == b->count;
    for (size_t i = 0; same && i < a->count; i++)
        same = type_equal(a->items[i].declared.type, b->items[i].declared.type);
    return same;
}

static struct routine *find_routine(struct parser *parser, const struct declarator *declarator) {
    const char *name = declarator->name->name;
    struct routine **link = &declarator->name->routine;
    for (size_t count = 1; *link; link = &(*link)->next_overload, count++) {
        const bool same = same_parameters((*link)->parameters, declarator->parameters);
        if (same && type_equal((*link)->function.result, declarator->declared.type))
            return *link;
        if (same || !declarator->attributes.is_overloadable)
            parser_fail(parser, declarator->at, "'%s' was declared with other types, on line %u",
                        name, (*link)->function.at.line);
        if (count == MAX_OVERLOADS)
            parser_fail(parser, declarator->at, "'%s' has more than %d overloads", name,
                        MAX_OVERLOADS);
    }
    struct routine *routine = *link = ARENA_NEW(parser->arena, struct routine);
    routine->function =
        (struct function){.name = name, .at = declarator->at, .result = declarator->declared.type};
    routine->parameters = declarator->parameters;
    PARSER_PUSH(parser, &parser->routines, routine);
    return routine;
}

static OWN_FRAME struct routine *declare_function(struct parser *parser,
                                                  const struct specifiers *specifiers,
                                                  const struct declarator *declarator) {
    const struct type *result = declarator->declared.type;
    struct symbol *name = declarator->name;
    if (result->kind == TYPE_ARRAY)
        parser_fail(parser, declarator->at, "a function cannot return an array");
    if (specifiers->is_kernel && result->kind != TYPE_VOID)
        parser_fail(parser, declarator->at, "a kernel must return void");
    if (!name->binding || name->binding->kind != BINDING_FUNCTION ||
        name->binding->scope != parser->scope)
        scope_declare(parser, name, declarator->at, BINDING_FUNCTION);
    struct routine *routine = find_routine(parser, declarator);
    routine->function.is_kernel |= specifiers->is_kernel;
    routine->is_overloadable |= declarator->attributes.is_overloadable;
    if (routine->function.is_kernel && routine->is_overloadable)
        parser_fail(parser, declarator->at, "a kernel cannot be overloadable");
    if (declarator->attributes.group_size[0])
        memcpy(routine->group_size, declarator->attributes.group_size, sizeof routine->group_size);
    return routine;
}

/* Opens the function's scope, with its parameters in it. */
static void enter_function(struct parser *parser, struct routine *routine) {
    parser->routine = routine;
    parser->variables.count = 0;
    scope_enter(parser);
    for (size_t i = 0; i < routine->parameters->count; i++) {
        const struct parameter *parameter = &routine->parameters->items[i];
        parser_need_complete(parser, parameter->declared.type, parameter->at);
        struct variable *variable =
            parser_new_variable(parser, parameter->name ? parameter->name->name : "",
                                &parameter->declared, parameter->at);
        if (parameter->name)
            scope_declare(parser, parameter->name, parameter->at, BINDING_VARIABLE)->variable =
                variable;
    }
}

static void finish_function(struct parser *parser) {
    struct function *function = &parser->routine->function;
    function->parameter_count = (uint32_t)parser->routine->parameters->count;
    function->variable_count = (uint32_t)parser->variables.count;
    function->variables = (const void *)arena_copy(parser->arena, parser->variables.items,
                                                   parser->variables.count * sizeof(void *));
    parser->routine = NULL;
}

static OWN_FRAME void define_function(struct parser *parser, struct routine *routine,
                                      const struct declarator *declarator) {
    struct function *function = &routine->function;
    if (parser->routine)
        parser_fail(parser, declarator->at,
                    "a function cannot be defined within another; is a '}' missing?");
    if (function->is_defined)
        parser_fail(parser, declarator->at, "'%s' is already defined, on line %u", function->name,
                    function->at.line);
    if (function->result->kind != TYPE_VOID)
        parser_need_complete(parser, function->result, declarator->at);
    function->is_defined = true;
    function->at = declarator->at;
    routine->parameters = declarator->parameters;
    parser->return_count = 0;
    enter_function(parser, routine);
    check_usable(parser, function->result, function->at);
    parse_block(parser, &(struct statement_list){&function->body});
    finish_function(parser);
    const struct statement *last = statement_last(function->body);
    function->returns_early = parser->return_count > (last && last->kind == STATEMENT_RETURN);
    if (!parser->return_count && function->result->kind != TYPE_VOID)
        front_warn(parser->front, function->at, "'%s' never returns a value", function->name);
}

/* ---- Declarations ---- */

void parse_static_assert(struct parser *parser) {
    parser_advance(parser);
    parser_expect(parser, '(');
    const struct expression *test = parse_integer(parser, "an assertion");
    struct token message = {.text = ""};
    if (parser_accept(parser, ',')) {
        message = parser->token;
        while (parser_accept(parser, TOKEN_STRING)) {
        }
    }
    if (!test->integer)
        parser_fail(parser, test->at, "this assertion fails %.*s", (int)message.length,
                    message.text);
    parser_expect(parser, ')');
    parser_expect(parser, ';');
}

void parse_declaration(struct parser *parser, const struct attributes *attributes,
                       struct statement_list *list) {
    struct specifiers specifiers = {.attributes = *attributes};
    parse_specifiers(parser, &specifiers);
    if (parser_accept(parser, ';'))
        return;
    do {
        struct declarator declarator;
        parse_declarator(parser, &specifiers, &declarator);
        if (!declarator.name)
            parser_expected(parser, "a name");
        if (specifiers.storage == KEYWORD_TYPEDEF) {
            declare_type(parser, &specifiers, &declarator);
        } else if (declarator.parameters) {
            struct routine *routine = declare_function(parser, &specifiers, &declarator);
            if (parser->token.kind == '{') {
                define_function(parser, routine, &declarator);
                return;
            }
        } else if (specifiers.is_kernel) {
            parser_fail(parser, declarator.at, "only a function can be a kernel");
        } else {
            declare_variable(parser, &specifiers, &declarator, list);
        }
    } while (parser_accept(parser, ','));
    parser_expect(parser, ';');
}

void parse_program(struct parser *parser) {
    while (parser->token.kind != TOKEN_END) {
        if (parser->token.kind == KEYWORD_STATIC_ASSERT)
            parse_static_assert(parser);
        else if (!parser_accept(parser, ';'))
            parse_declaration(parser, &(struct attributes){0}, NULL);
    }
    for (size_t i = 0; i < parser->early_uses.count; i++) {
        const struct early_use *use = &parser->early_uses.items[i];
        if (!use->variable->data)
            parser_fail(parser, use->at, "'%s' is declared but never defined", use->variable->name);
    }
    /* Lowering reads the parameters of the library's intrinsics. */
    for (size_t i = 0; parser->front->is_library && i < parser->routines.count; i++) {
        if (parser->routines.items[i]->function.is_defined)
            continue;
        enter_function(parser, parser->routines.items[i]);
        scope_leave(parser);
        finish_function(parser);
    }
}
