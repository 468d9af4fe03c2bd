#define SIGNED(x) (-(x))
