/* Source text, its tokens, and the values of its literals. */
#ifndef KILN_COMPILER_FRONT_LEXER_H
#define KILN_COMPILER_FRONT_LEXER_H

#include "compiler/front/front.h"

/* A punctuator of one character has that character as its kind. */
enum token_kind {
    TOKEN_END = 0,
    TOKEN_NAME = 128,
    TOKEN_NUMBER,
    TOKEN_CHARACTER,
    TOKEN_STRING,
    TOKEN_STRAY, /* an error, unless the preprocessor drops it */

    TOKEN_ARROW,
    TOKEN_INCREMENT,
    TOKEN_DECREMENT,
    TOKEN_SHIFT_LEFT,
    TOKEN_SHIFT_RIGHT,
    TOKEN_LESS_EQUAL,
    TOKEN_GREATER_EQUAL,
    TOKEN_EQUAL,
    TOKEN_NOT_EQUAL,
    TOKEN_AND,
    TOKEN_OR,
    TOKEN_ELLIPSIS,
    TOKEN_PASTE,
    TOKEN_UPDATE, /* += and the like: `value` is the kind of the operator alone */

    /* Made by the preprocessor. */
    TOKEN_PARAMETER,  /* in a macro's body: `value` is its index */
    TOKEN_UNROLL,     /* `value` is the hint, and an expression for it may follow */
    TOKEN_UNROLL_END, /* after that */
    TOKEN_CONTRACT,   /* `value` is the new state of FP_CONTRACT */
    TOKEN_PACK,       /* `value` is the greatest alignment of members from here on, or 0 */

    TOKEN_FIRST_KEYWORD, /* the parser's own follow */
};

struct token {
    uint8_t kind;
    bool starts_line : 1, follows_space : 1;
    bool is_painted : 1; /* a macro's name within its own expansion, never to be expanded */
    uint32_t length;
    const char *text;
    union {
        struct symbol *symbol; /* of a name */
        uint32_t value;
    };
    struct location at;
};

/* Arguments for "%.*s", cut to a length that suits a message. */
#define TOKEN_TEXT(token) (int)((token)->length < 64 ? (token)->length : 64), (token)->text

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

struct loaded_file {
    struct source_file source;
    const char *text; /* with continued lines joined */
    size_t bytes;
    VECTOR(uint32_t) joins; /* where in `text` */
    bool is_once;
};

struct lexer {
    struct front *front;
    const struct loaded_file *file;
    const struct source_file *named; /* the file, as #line has renamed it */
    const char *next, *end, *line_start;
    size_t join;
    uint32_t line;
    bool starts_line;
};

/* Copies the text. Any of LF, CRLF and CR ends a line. */
struct loaded_file *source_load(struct front *front, const char *path, const char *text,
                                size_t bytes);
struct lexer lexer_open(struct front *front, const struct loaded_file *file);
/* For one line that is no file, ends with a NUL, and outlives its tokens. */
struct lexer lexer_open_text(struct front *front, const char *text, struct location at);
void lexer_next(struct lexer *lexer, struct token *out);
/* Gives false, and stays before the newline, when the line has no more tokens. */
bool lexer_next_in_line(struct lexer *lexer, struct token *out);

/* The rank of a binary operator, from 1 for || up; 0 for other tokens. */
int token_precedence(int kind);
enum operation token_operation(int kind);

union number {
    uint64_t integer;
    double real;
};

/* Gives the type and value of a TOKEN_NUMBER or TOKEN_CHARACTER. A float with no suffix has the
 * kind `plain_float`. */
enum type_kind literal_number(struct front *front, const struct token *token,
                              enum type_kind plain_float, union number *out);
/* Decodes a quoted token into `out`, which has room for its length, and gives the bytes. */
size_t literal_text(struct front *front, const struct token *token, char *out);
/* Likewise into the code points of L"text", as ints; `out` has room for four times its length. */
size_t literal_wide_text(struct front *front, const struct token *token, char *out);
static inline bool literal_is_wide(const struct token *token) { return token->text[0] == 'L'; }

/* ---- unicode.c ---- */

/* Reads one character past ASCII, as UTF-8 or as \uXXXX or \UXXXXXXXX. Gives the bytes that it
 * takes, or 0 if it is neither. */
size_t unicode_read(const char *text, uint32_t *out_code);
/* Writes UTF-8, and gives what follows. */
char *unicode_write(char *out, uint32_t code);
bool unicode_suits_name(uint32_t code);

#endif
