/* The values of numbers, characters and strings. */
#include "compiler/front/fold.h"
#include "compiler/front/lexer.h"

#include "base/error.h"
#include "base/util.h"

#include <locale.h>
#include <stdlib.h>

enum { MAX_NUMBER_BYTES = 1200 }; /* any double can be written out exactly in fewer */

static uint32_t digit_value(char character) {
    if (character >= '0' && character <= '9')
        return (uint32_t)(character - '0');
    const char lower = (char)(character | 0x20);
    return lower >= 'a' && lower <= 'f' ? (uint32_t)(lower - 'a' + 10) : 16;
}

/* ---- Text ---- */

/* `*at` is just past the backslash. The closing quote ends any run of digits. */
static uint32_t read_escape(struct front *front, const struct token *token, const char **at,
                            uint32_t largest) {
    static const char letters[] = "abefnrtv\\'\"?", meanings[] = "\a\b\033\f\n\r\t\v\\'\"?";
    const char letter = **at;
    const bool is_octal = digit_value(letter) < 8;
    *at += !is_octal;
    if (!is_octal && letter != 'x' && (letter | 0x20) != 'u') {
        const char *known = letter ? strchr(letters, letter) : NULL;
        if (!known)
            front_warn(front, token->at, "unknown escape sequence \\%c", letter);
        return (uint8_t)(known ? meanings[known - letters] : letter);
    }
    const uint32_t base = is_octal ? 8 : 16, most = is_octal ? 3 : letter == 'x' ? UINT32_MAX : 0;
    uint64_t code = 0;
    uint32_t digits = 0;
    for (; digits < most && digit_value(**at) < base && code <= largest; digits++)
        code = code * base + digit_value(*(*at)++);
    if (code > largest || !digits)
        front_fail(front, token->at, "an escape sequence is incomplete or out of range");
    return (uint32_t)code;
}

static size_t decode(struct front *front, const struct token *token, bool is_wide, char *out) {
    const char *const start = out, *const end = token->text + token->length - 1;
    for (const char *at = token->text + 1 + literal_is_wide(token); at < end;) {
        uint32_t code = 0;
        const size_t unicode_bytes = unicode_read(at, &code);
        at += unicode_bytes;
        if (!unicode_bytes && (code = (uint8_t)*at++) == '\\')
            code = read_escape(front, token, &at, is_wide ? UINT32_MAX : UINT8_MAX);
        if (unicode_bytes && !is_wide)
            out = unicode_write(out, code);
        else
            for (int i = 0; i < (is_wide ? 4 : 1); i++)
                *out++ = (char)(code >> 8 * i);
    }
    return (size_t)(out - start);
}

size_t literal_text(struct front *front, const struct token *token, char *out) {
    return decode(front, token, false, out);
}

size_t literal_wide_text(struct front *front, const struct token *token, char *out) {
    return decode(front, token, true, out);
}

static uint64_t character_value(struct front *front, const struct token *token) {
    const struct type *type = type_of(literal_is_wide(token) ? TYPE_INT : TYPE_CHAR, 1);
    char *bytes = arena_allocate(front->scratch, token->length, type->bytes);
    const size_t count = decode(front, token, literal_is_wide(token), bytes);
    if (count == 0 || count > 4)
        front_fail(front, token->at, "a character constant must hold one character");
    if (count == type->bytes)
        return fold_load(type, (const uint8_t *)bytes).integer;
    front_warn(front, token->at, "this character constant holds %zu characters", count);
    uint64_t value = 0;
    for (size_t i = 0; i < count; i++)
        value = value << 8 | (uint8_t)bytes[i];
    return fold_wrap(type_of(TYPE_INT, 1), value);
}

/* ---- Numbers ---- */

static _Noreturn void reject(struct front *front, const struct token *token) {
    front_fail(front, token->at, "'%.*s' is not a valid number", TOKEN_TEXT(token));
}

static enum type_kind read_float(struct front *front, const struct token *token,
                                 enum type_kind kind, double *out) {
    const char suffix = (char)(token->text[token->length - 1] | 0x20);
    const bool has_suffix = suffix == 'f' || suffix == 'h' || suffix == 'l';
    kind = suffix == 'f' ? TYPE_FLOAT : suffix == 'h' ? TYPE_HALF : kind;

    /* The program may have chosen a locale with a decimal comma. */
    const locale_t locale = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!locale)
        longjmp(*front->scratch->on_failure, error_no_host_memory());
    char *end = NULL;
    const double value = kind == TYPE_FLOAT ? strtof_l(token->text, &end, locale)
                                            : strtod_l(token->text, &end, locale);
    freelocale(locale);
    if (end + has_suffix != token->text + token->length)
        reject(front, token);
    *out = fold_round(kind, value);
    if (__builtin_isinf(*out))
        front_warn(front, token->at, "%.*s is too large for a %s", TOKEN_TEXT(token),
                   type_of(kind, 1)->name);
    return kind;
}

/* The first of int, uint, long and ulong that holds the value and suits the suffix. */
static enum type_kind integer_kind(struct front *front, const struct token *token,
                                   const char *suffix, uint64_t value, bool is_decimal) {
    const char *end = token->text + token->length;
    bool is_unsigned = false, is_long = false;
    for (; suffix < end; suffix++) {
        if ((*suffix | 0x20) == 'u' && !is_unsigned) {
            is_unsigned = true;
        } else if ((*suffix | 0x20) == 'l' && !is_long) {
            is_long = true;
            suffix += suffix + 1 < end && suffix[1] == suffix[0];
        } else {
            reject(front, token);
        }
    }
    if (!is_long && !is_unsigned && value <= INT32_MAX)
        return TYPE_INT;
    if (!is_long && (is_unsigned || !is_decimal) && value <= UINT32_MAX)
        return TYPE_UINT;
    return is_unsigned || value > INT64_MAX ? TYPE_ULONG : TYPE_LONG;
}

enum type_kind literal_number(struct front *front, const struct token *token,
                              enum type_kind plain_float, union number *out) {
    if (token->length > MAX_NUMBER_BYTES)
        front_fail(front, token->at, "this constant is longer than %d bytes", MAX_NUMBER_BYTES);
    if (token->kind == TOKEN_CHARACTER) {
        out->integer = character_value(front, token);
        return TYPE_INT;
    }
    const char *at = token->text, *end = at + token->length;
    const int prefix = token->length > 2 && at[0] == '0' ? at[1] | 0x20 : 0;
    const uint32_t base = prefix == 'x' ? 16 : prefix == 'b' ? 2 : at[0] == '0' ? 8 : 10;
    for (const char *mark = at; mark < end; mark++)
        if (base == 16 ? (*mark | 0x20) == 'p' : *mark == '.' || (*mark | 0x20) == 'e')
            return read_float(front, token, plain_float, &out->real);

    at += base == 16 || base == 2 ? 2 : 0;
    if (digit_value(*at) >= base)
        reject(front, token);
    uint64_t value = 0;
    for (; at < end && digit_value(*at) < base; at++)
        if (__builtin_mul_overflow(value, base, &value) ||
            __builtin_add_overflow(value, digit_value(*at), &value))
            front_fail(front, token->at, "%.*s does not fit in 64 bits", TOKEN_TEXT(token));
    out->integer = value;
    return integer_kind(front, token, at, value, base == 10);
}
