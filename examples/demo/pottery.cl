/* Three glazed pots before the mouth of a kiln, drawn by marching rays through distance fields. */

#define POTS 3
#define FAR 40.0f
#define LIGHT normalize((float3)(-0.62f, 0.62f, 0.48f))

/* Each pot is a belly, a neck and a lip, turned on a wheel. */
__constant float4 places[POTS] = {/* x, z, the belly's radius and its height */
                                  (float4)(-1.45f, 0.25f, 0.60f, 0.50f),
                                  (float4)(0.05f, -0.35f, 0.66f, 0.95f),
                                  (float4)(1.38f, 0.45f, 0.46f, 0.42f)};
__constant float4 necks[POTS] = {/* the neck's radius, its top, the lip's radius, the foot's */
                                 (float4)(0.33f, 1.12f, 0.40f, 0.30f),
                                 (float4)(0.19f, 2.10f, 0.31f, 0.33f),
                                 (float4)(0.09f, 1.50f, 0.15f, 0.24f)};
__constant float4 glazes[POTS] = {(float4)(0.16f, 0.42f, 0.33f, 0), (float4)(0.02f, 0.09f, 0.42f, 0),
                                  (float4)(0.50f, 0.03f, 0.02f, 0)};

float blend(float a, float b, float reach) {
    const float overlap = fmax(reach - fabs(a - b), 0.0f) / reach;
    return fmin(a, b) - 0.25f * reach * overlap * overlap;
}

float norm(float x, float y) { return sqrt(x * x + y * y); }

float pot_distance(float3 point, int pot) {
    const float4 place = places[pot], neck = necks[pot];
    const float radius = norm(point.x - place.x, point.z - place.y), y = point.y;
    const float rise = clamp(1 - 3.5f * (neck.y - y), 0.0f, 1.0f);
    const float wall = mix(neck.x, neck.z, rise * rise);
    float outside = norm(radius, y - place.w) - place.z;
    outside = blend(outside, fmax(0.8f * (radius - wall), y - neck.y), 0.38f);
    outside = blend(outside, fmax(radius - neck.w, y - place.w), 0.25f);
    outside = blend(outside, norm(radius - neck.z, y - neck.y) - 0.03f, 0.04f);
    const float mouth = 0.8f * (radius - wall + 0.045f);
    return -blend(-outside, fmax(mouth, place.w - y), 0.04f);
}

/* Marches only where the ray is inside the pot's cylinder. */
float hit_pot(float3 from, float3 way, int pot, float limit) {
    const float2 offset = from.xz - places[pot].xy;
    const float reach = places[pot].z + 0.08f;
    const float a = dot(way.xz, way.xz), b = dot(offset, way.xz);
    const float spread = b * b - a * (dot(offset, offset) - reach * reach);
    if (spread <= 0)
        return limit;
    float along = fmax((-b - sqrt(spread)) / a, 0.0f);
    const float end = fmin((-b + sqrt(spread)) / a, limit);
    for (int step = 0; step < 64 && along < end; step++) {
        const float gap = pot_distance(from + along * way, pot);
        if (gap < 0.0005f)
            return along;
        along += gap;
    }
    return along < end ? along : limit;
}

float3 pot_normal(float3 point, int pot) {
    float3 sum = 0;
    for (int i = 0; i < 4; i++) {
        const float3 corner = (float3)(i & 1, i >> 1, (i ^ i >> 1 ^ 1) & 1) * 2 - 1;
        sum += corner * pot_distance(point + 0.003f * corner, pot);
    }
    return normalize(sum);
}

/* Soft shadow in x, and in y how open the point is to the sky. */
float2 exposure(float3 point, int own) {
    float2 open = 1;
    for (int pot = 0; pot < POTS; pot++) {
        if (pot == own)
            continue;
        for (int step = 0; step < 16; step++) {
            const float along = 0.08f + 0.008f * step * (step + 9);
            const float gap = pot_distance(point + along * LIGHT, pot);
            open.x = fmin(open.x, smoothstep(-0.25f, 0.3f, gap / along));
        }
        open.y *= 0.15f + 0.85f * smoothstep(-0.1f, 0.7f, pot_distance(point, pot));
    }
    return open;
}

float3 room(float3 way) {
    const float3 to_fire = way - normalize((float3)(0.12f, -0.02f, -1));
    const float fire = 1 / (1 + 26 * dot(to_fire, to_fire) + 30 * to_fire.y * to_fire.y);
    const float window = smoothstep(0.93f, 0.96f, dot(way, LIGHT));
    return (float3)(0.012f, 0.010f, 0.016f) + (float3)(0.05f, 0.07f, 0.12f) * fmax(way.y, 0.0f) +
           (float3)(1.1f, 0.20f + 0.22f * fire, 0.03f + 0.05f * fire) * fire * fire * 1.6f +
           (float3)(14, 13, 12) * window;
}

/* Glaze runs down from the lip, and stops short of the foot. */
float3 pot_colour(float3 point, int pot) {
    const float2 around = normalize(point.xz - places[pot].xy);
    const float drips = 0.07f * sin(9 * around.x + pot) + 0.05f * sin(17 * around.y + 5 * around.x);
    const float height = point.y / necks[pot].y + 0.6f * drips;
    const float3 glaze = mix(glazes[pot].xyz, (float3)(0.75f, 0.68f, 0.52f),
                             smoothstep(0.52f, 0.95f, height));
    return mix((float3)(0.30f, 0.13f, 0.06f), glaze, smoothstep(0.09f, 0.11f, height));
}

float3 trace(float3 from, float3 way) {
    float3 colour = 0;
    float share = 1;
    for (int bounce = 0; bounce < 2; bounce++) {
        float along = way.y < 0 ? fmin(-from.y / way.y, FAR) : FAR;
        int hit = -1;
        for (int pot = 0; pot < POTS; pot++) {
            const float nearer = hit_pot(from, way, pot, along);
            hit = nearer < along ? pot : hit;
            along = nearer;
        }
        if (along >= FAR)
            break;
        const float3 point = from + along * way;
        float3 normal = (float3)(0, 1, 0), paint = (float3)(0.10f, 0.075f, 0.06f);
        if (hit >= 0) {
            normal = pot_normal(point, hit);
            paint = pot_colour(point, hit);
        }
        const float2 open = exposure(point, hit);
        const float pool = 1 / (1 + 0.12f * dot(point.xz, point.xz));
        const float3 light = (float3)(2.0f, 1.85f, 1.7f) * fmax(dot(normal, LIGHT), 0.0f) * open.x +
                             (float3)(0.20f, 0.23f, 0.32f) * (0.6f + 0.4f * normal.y) * open.y +
                             (float3)(1.5f, 0.45f, 0.1f) * smoothstep(-0.5f, 1.0f, -normal.z) * open.y;
        const float haze = smoothstep(7.5f, 20.0f, along);
        colour += share * mix(paint * light * pool, room(way), haze);
        const float grazing = 1 - fabs(dot(normal, way)), square = grazing * grazing;
        share *= (1 - haze) * (0.07f + 0.6f * square * square * grazing);
        way -= 2 * dot(way, normal) * normal;
        from = point + 0.01f * normal;
    }
    return colour + share * room(way);
}

__kernel void pottery(__global uchar4 *picture, int width, int height) {
    const int x = get_global_id(0), y = get_global_id(1);
    const float3 eye = (float3)(0, 1.9f, 7), ahead = normalize((float3)(0, -0.145f, -1));
    const float3 right = (float3)(1, 0, 0), up = cross(right, ahead);
    float3 sum = 0;
    for (int ray = 0; ray < 4; ray++) {
        const float across = x + 0.125f + 0.25f * ray - 0.5f * width;
        const float down = y + 0.125f + 0.25f * ((0x2031 >> 4 * ray) & 3) - 0.5f * height;
        const float3 colour = trace(eye, normalize(2.35f * height * ahead + across * right - down * up));
        sum += colour / (0.75f + 0.7f * colour);
    }
    const float3 shown = 255 * sqrt(fmin(0.25f * sum, 1.0f)) + 0.5f;
    picture[y * width + x] = (uchar4)(convert_uchar3(shown), (uchar)255);
}
