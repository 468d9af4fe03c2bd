/* Runs the C of docs/guide.md, and checks what its comments say. */
#include "../../examples/example.h"

int main(void) {
#include "guide.inc"
    require(late == KILN_ERROR_OUT_OF_BOUNDS, "the stray access was not reported");
    require(second == 2, "the second stream's read was out of order");
    require(ns > 0, "the graph took no time");
    require(host[0] == 96 && host[1] == 192 && host[2] == 288, "the result is wrong");
    return 0;
}
