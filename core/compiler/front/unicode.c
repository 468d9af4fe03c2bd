/* Characters past ASCII, in names and in literals. */
#include "compiler/front/lexer.h"

#include "base/util.h"

#include <stdlib.h>

enum { MAX_CODE_POINT = 0x10ffff };

static size_t read_escape(const char *text, uint32_t *out_code) {
    char digits[9] = "";
    const size_t count = text[1] == 'u' ? 4 : text[1] == 'U' ? 8 : 0;
    for (size_t i = 0; i < count; i++)
        if (!(digits[i] = text[2 + i]) || !strchr("0123456789abcdefABCDEF", digits[i]))
            return 0;
    *out_code = (uint32_t)strtoul(digits, NULL, 16);
    return count && *out_code <= MAX_CODE_POINT ? 2 + count : 0;
}

static size_t utf8_bytes(uint32_t code) {
    return 1 + (code >= 0x80) + (code >= 0x800) + (code >= 0x10000);
}

size_t unicode_read(const char *text, uint32_t *out_code) {
    const uint8_t first = (uint8_t)text[0];
    if (first == '\\')
        return read_escape(text, out_code);
    if (first < 0xc0 || first >= 0xf8)
        return 0;
    const size_t bytes = first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
    *out_code = first & 0x7fU >> bytes;
    for (size_t i = 1; i < bytes; i++) {
        if ((text[i] & 0xc0) != 0x80)
            return 0;
        *out_code = *out_code << 6 | (text[i] & 0x3f);
    }
    return utf8_bytes(*out_code) == bytes && *out_code <= MAX_CODE_POINT ? bytes : 0;
}

char *unicode_write(char *out, uint32_t code) {
    size_t more = utf8_bytes(code) - 1;
    *out++ = (char)(more ? 0xff80U >> more | code >> 6 * more : code);
    while (more--)
        *out++ = (char)(0x80 | (code >> 6 * more & 0x3f));
    return out;
}

/* Annex D of C11, which holds C99's, less the byte-order mark. */
bool unicode_suits_name(uint32_t code) {
    static const uint16_t ranges[][2] = {
        {0xa8, 0xa8},     {0xaa, 0xaa},     {0xad, 0xad},     {0xaf, 0xaf},     {0xb2, 0xb5},
        {0xb7, 0xba},     {0xbc, 0xbe},     {0xc0, 0xd6},     {0xd8, 0xf6},     {0xf8, 0x167f},
        {0x1681, 0x180d}, {0x180f, 0x1fff}, {0x200b, 0x200d}, {0x202a, 0x202e}, {0x203f, 0x2040},
        {0x2054, 0x2054}, {0x2060, 0x218f}, {0x2460, 0x24ff}, {0x2776, 0x2793}, {0x2c00, 0x2dff},
        {0x2e80, 0x2fff}, {0x3004, 0x3007}, {0x3021, 0x302f}, {0x3031, 0xd7ff}, {0xf900, 0xfd3d},
        {0xfd40, 0xfdcf}, {0xfdf0, 0xfe44}, {0xfe47, 0xfefe}, {0xff00, 0xfffd},
    };
    for (size_t i = 0; i < COUNT_OF(ranges); i++)
        if (code >= ranges[i][0] && code <= ranges[i][1])
            return true;
    return code >= 0x10000 && code < 0xf0000 && (code & 0xffff) <= 0xfffd;
}
