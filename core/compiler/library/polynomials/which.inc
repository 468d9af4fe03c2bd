/* Made by generate.sollya: which. */
#if BITS == 32
