/* Made by generate.sollya: i. */
#if BITS == 32
