/* Every file is parsed once for each type that it is used with. For f32, say, it then sees SUFFIX
 * as _f32, BITS as 32 and KIND_f. library_find looks for a function by the text of its
 * definition, so that must name BUILTIN itself. */
#define PASTE_NOW(a, b) a##b
#define PASTE(a, b) PASTE_NOW(a, b)
#define BUILTIN(name) PASTE(__kiln_##name, SUFFIX)
#define HAS(operation) PASTE(__kiln_has_##operation, SUFFIX)()
#define OPERATION(operation) PASTE(__kiln_op_##operation, SUFFIX)
