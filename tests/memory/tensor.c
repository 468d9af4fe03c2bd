/* Tensors and their views. */
#include "memory/memory.h"

enum { MAX_BYTES = 8 * 7 * 7 * 7 * 7 };

static void read_one(kiln_tensor *tensor, void *data) {
    ASSERT_OK(kiln_tensor_read(test_client, &tensor, &data, 1));
}

START_TEST(several_tensors_share_one_allocation) {
    uint16_t halves[3][5];
    double doubles[2][17], one = 2.5;
    for (size_t i = 0; i < 34; i++) {
        halves[i % 3][i % 5] = (uint16_t)i;
        doubles[i % 2][i / 2] = (double)i;
    }
    const kiln_tensor_desc descs[] = {
        {KILN_TYPE_BF16, 2, {3, 5}, KILN_LAYOUT_PITCHED, halves},
        {KILN_TYPE_F64, 2, {2, 17}, KILN_LAYOUT_PITCHED, doubles},
        {KILN_TYPE_F64, 0, {0}, KILN_LAYOUT_PACKED, &one},
        {KILN_TYPE_U8, 3, {4, 0, 2}},
    };
    kiln_tensor *tensors[4];
    ASSERT_OK(kiln_tensor_create(test_client, descs, 4, tensors));
    ck_assert_uint_eq(test_stats(test_client).number_allocs, 1);
    ck_assert_uint_eq(kiln_tensor_describe(tensors[0])->strides[0], 16 / 2);
    ck_assert_uint_eq(kiln_tensor_describe(tensors[1])->strides[0], 256 / 8);
    ck_assert_uint_eq(kiln_tensor_describe(tensors[3])->element_count, 0);
    char got[3][sizeof doubles];
    ASSERT_OK(
        kiln_tensor_read(test_client, tensors, ((void *[]){got[0], got[1], got[2], NULL}), 4));
    ck_assert_mem_eq(got[0], halves, sizeof halves);
    ck_assert_mem_eq(got[1], doubles, sizeof doubles);
    ck_assert_mem_eq(got[2], &one, sizeof one);
    for (size_t i = 0; i < 4; i++)
        kiln_tensor_release(tensors[i]);
}
END_TEST

START_TEST(bad_shapes_are_refused) {
    const kiln_status refused = KILN_ERROR_INVALID_ARGUMENT;
    const kiln_tensor_desc vast = {KILN_TYPE_F32, 2, {1L << 31, 1L << 31}},
                           deep = {KILN_TYPE_F32, 9}, untyped = {0};
    const uint64_t shape[] = {2, 3}, far[] = {UINT64_MAX, 1}, repeating[] = {0, 1};
    kiln_tensor *tensor = NULL, *view = NULL;
    ASSERT_FAILS(kiln_tensor_create(test_client, &vast, 1, &tensor), refused, "overflow");
    ASSERT_FAILS(kiln_tensor_create(test_client, &deep, 1, &tensor), refused, "at most 8 axes");
    ASSERT_FAILS(kiln_tensor_create(test_client, &untyped, 1, &tensor), refused, "element type");
    kiln_buffer *buffer = test_words(test_client, 5, 9);
    ASSERT_FAILS(kiln_tensor_wrap(buffer, KILN_TYPE_U32, 2, shape, NULL, &tensor), refused,
                 "does not fit");
    ASSERT_FAILS(kiln_tensor_wrap(buffer, KILN_TYPE_U32, 2, shape, far, &tensor), refused,
                 "overflow");
    ASSERT_OK(kiln_tensor_wrap(buffer, KILN_TYPE_U32, 2, shape, repeating, &tensor));
    uint32_t words[6];
    const void *data = words;
    read_one(tensor, words);
    ck_assert_uint_eq(words[5], 9);
    ASSERT_FAILS(kiln_tensor_write(test_client, &tensor, &data, 1), refused, "share a place");
    ASSERT_FAILS(kiln_tensor_slice(tensor, 1, 1, 2, 2, &view), refused, "an axis of 3");
    ASSERT_FAILS(kiln_tensor_transpose(tensor, 0, 2, &view), refused, "no axis 2");
    kiln_tensor_release(tensor);
    kiln_buffer_release(buffer);
}
END_TEST

/* A view, as the index in the whole tensor of each element along each axis. */
struct view {
    kiln_tensor *tensor;
    size_t first, shape[4], steps[4];
};

static void narrow_or_turn(struct view *view, uint64_t *seed) {
    const uint32_t axis = test_random(seed) % 4, other = test_random(seed) % 4;
    const struct view old = *view;
    if (test_random(seed) % 2) {
        ASSERT_OK(kiln_tensor_transpose(old.tensor, axis, other, &view->tensor));
        view->shape[axis] = old.shape[other];
        view->shape[other] = old.shape[axis];
        view->steps[axis] = old.steps[other];
        view->steps[other] = old.steps[axis];
    } else {
        const size_t first = test_random(seed) % old.shape[axis], step = 1 + test_random(seed) % 2;
        view->shape[axis] = (old.shape[axis] - first + step - 1) / step;
        ASSERT_OK(
            kiln_tensor_slice(old.tensor, axis, first, view->shape[axis], step, &view->tensor));
        view->first += first * old.steps[axis];
        view->steps[axis] *= step;
    }
    kiln_tensor_release(old.tensor);
}

static size_t index_in_whole(const struct view *view, size_t element) {
    size_t index = view->first;
    for (size_t axis = 4; axis--; element /= view->shape[axis])
        index += element % view->shape[axis] * view->steps[axis];
    return index;
}

START_TEST(views_read_and_write_only_their_elements) {
    static const kiln_type types[] = {KILN_TYPE_I8, KILN_TYPE_F16, KILN_TYPE_F32, KILN_TYPE_U64};
    static uint8_t model[MAX_BYTES], data[MAX_BYTES];
    ASSERT_OK(kiln_memory_set_budget(test_client, 26 << 10)); /* so that the largest go in pieces */
    uint64_t seed = 5;
    for (size_t round = 0; round < 48; round++) {
        const size_t size = kiln_type_size(types[round % 4]);
        for (size_t i = 0; i < MAX_BYTES; i++)
            model[i] = (uint8_t)test_random(&seed);
        const kiln_tensor_desc desc = {types[round % 4], 4, {7, 7, 7, 7}, round / 4 % 2, model};
        kiln_tensor *whole = NULL;
        ASSERT_OK(kiln_tensor_create(test_client, &desc, 1, &whole));
        struct view view = {kiln_tensor_retain(whole), 0, {7, 7, 7, 7}, {343, 49, 7, 1}};
        for (size_t i = 0; i < 1 + round % 5; i++)
            narrow_or_turn(&view, &seed);
        read_one(view.tensor, data);
        for (size_t i = 0; i < kiln_tensor_describe(view.tensor)->element_count * size; i++) {
            uint8_t *expected = &model[index_in_whole(&view, i / size) * size + i % size];
            if (data[i] != *expected)
                ck_abort_msg("round %zu: byte %zu differs", round, i);
            *expected = ++data[i];
        }
        ASSERT_OK(kiln_tensor_write(test_client, &view.tensor, &(const void *){data}, 1));
        read_one(whole, data);
        ck_assert(memcmp(data, model, size * MAX_BYTES / 8) == 0);
        kiln_tensor_release(view.tensor);
        kiln_tensor_release(whole);
    }
}
END_TEST

void add_tensor_tests(TCase *tests) {
    tcase_add_test(tests, several_tensors_share_one_allocation);
    tcase_add_test(tests, bad_shapes_are_refused);
    tcase_add_test(tests, views_read_and_write_only_their_elements);
}
