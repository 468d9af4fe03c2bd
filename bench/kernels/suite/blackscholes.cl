/* The normal distribution, by formula 26.2.17 of Abramowitz and Stegun. */
static float normal(float d) {
    const float k = 1 / (1 + 0.2316419f * fabs(d));
    const float series =
        k * (0.31938153f + k * (-0.356563782f + k * (1.781477937f + k * (-1.821255978f + k * 1.330274429f))));
    const float tail = 0.39894228f * exp(-0.5f * d * d) * series;
    return d > 0 ? 1 - tail : tail;
}

/* The prices of European options. */
__kernel void blackscholes(__global const float *restrict prices, __global const float *restrict strikes,
                           __global const float *restrict terms, __global float *restrict calls,
                           __global float *restrict puts, float rate, float volatility) {
    const size_t i = get_global_id(0);
    const float price = prices[i], strike = strikes[i], years = terms[i];
    const float spread = volatility * sqrt(years);
    const float d = (log(price / strike) + (rate + 0.5f * volatility * volatility) * years) / spread;
    const float discounted = strike * exp(-rate * years);
    const float call = price * normal(d) - discounted * normal(d - spread);
    calls[i] = call;
    puts[i] = call - price + discounted;
}
