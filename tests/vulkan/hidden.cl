/* Each shape of operand that is hidden from NVIDIA's compiler. */
kernel void hidden(global char4 *narrow, global long *wide, global float *single, global double *twice) {
    local short2 shared[64];
    shared[get_local_id(0) % 64] = convert_short2(-narrow[1].xy);
    barrier(CLK_LOCAL_MEM_FENCE);
    narrow[0] = add_sat(narrow[2], (char4)shared[wide[0] & 63].y);
    wide[1] = sub_sat(wide[2] % wide[3], (long)single[0]);
    single[1] = fmax(fmin(single[2], 1), vload_half(0, (global half *)narrow));
    twice[0] = fmax(fmin(twice[1], 1), 0);
}
