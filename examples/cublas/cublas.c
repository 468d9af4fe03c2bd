/* kiln-cublas: Kiln's kernels and cuBLAS take turns on the same memory, with no copy, and the host
 * waits only at the very end. In each round Kiln makes a matrix, cuBLAS squares it, and Kiln adds
 * the square to a total. The matrix is Kiln's and is lent; the square is CUDA's and is imported.
 *
 * Exits with 77 where there is no CUDA device. */
#include "../example.h"
#include "cublas_cl.h"

#include <cublas_v2.h>
#include <cuda_runtime_api.h>

enum { N = 2048, BYTES = N * N * sizeof(float), ROUNDS = 16, SAMPLES = 509, NO_DEVICE = 77 };

static void check_cuda(cudaError_t error) {
    require(error == cudaSuccess, cudaGetErrorString(error));
}

static void check_cublas(cublasStatus_t status) {
    require(status == CUBLAS_STATUS_SUCCESS, cublasGetStatusString(status));
}

/* Kiln and the CUDA runtime both use the device's primary context, so they need agree only on the
 * stream. */
static cublasHandle_t open_cublas(kiln_client *client) {
    uint64_t device, stream;
    cublasHandle_t cublas;
    check(kiln_native_handle(client, KILN_NATIVE_DEVICE, &device));
    check(kiln_native_handle(client, KILN_NATIVE_STREAM, &stream));
    check_cuda(cudaSetDevice((int)device));
    check_cublas(cublasCreate(&cublas));
    check_cublas(cublasSetStream(cublas, (cudaStream_t)stream));
    return cublas;
}

/* Gives the address at which cuBLAS wrote. */
static float *square(kiln_client *client, cublasHandle_t cublas, kiln_buffer *to,
                     kiln_buffer *from) {
    kiln_native_memory in, out;
    check(kiln_buffer_lend(client, from, &in));
    check(kiln_buffer_lend(client, to, &out));
    check_cublas(cublasSgemm(cublas, CUBLAS_OP_N, CUBLAS_OP_N, N, N, N, &(float){1},
                             (float *)in.handle, N, (float *)in.handle, N, &(float){0},
                             (float *)out.handle, N));
    check(kiln_buffer_take_back(client, from));
    check(kiln_buffer_take_back(client, to));
    return (float *)out.handle;
}

static void free_imported(void *address) { cudaFree(address); }

static uint32_t entry(uint32_t i, uint32_t round) {
    return (i + round) * (i + 1) * 2654435761U >> 30;
}

static void verify(const float *total) {
    for (uint32_t at = 0; at < N * N; at += N * N / SAMPLES) {
        uint32_t sum = 0;
        for (uint32_t round = 0; round < ROUNDS; round++)
            for (uint32_t k = 0; k < N; k++)
                sum += entry(at / N * N + k, round) * entry(k * N + at % N, round);
        require(total[at] == (float)sum, "the total is wrong");
    }
}

int main(void) {
    kiln_client *gpu, *side;
    const kiln_status status = kiln_client_open("cuda", &gpu);
    if (status == KILN_ERROR_UNAVAILABLE) {
        puts(kiln_last_error());
        return NO_DEVICE;
    }
    check(status);
    /* cuBLAS could share the first stream. On its own, only the loans keep the two in order. */
    check(kiln_client_new_stream(gpu, &side));
    cublasHandle_t cublas = open_cublas(side);
    kiln_kernel *generate = load_kernel(gpu, cublas_cl(), "generate");
    kiln_kernel *accumulate = load_kernel(gpu, cublas_cl(), "accumulate");

    void *address;
    kiln_buffer *matrix, *product, *total;
    check_cuda(cudaMalloc(&address, BYTES));
    check(kiln_buffer_import(side, (kiln_native_memory){(uintptr_t)address, 0, BYTES},
                             free_imported, address, &product));
    check(kiln_buffer_empty(gpu, BYTES, &matrix));
    check(kiln_buffer_empty(gpu, BYTES, &total));
    check(kiln_fill(gpu, total, 0, BYTES, &(float){0}, sizeof(float)));

    for (int round = 0; round < ROUNDS; round++) {
        check(kiln_launch(gpu, generate, kiln_grid1(N * N, 0), KILN_ARGS(matrix, round)));
        require(square(side, cublas, product, matrix) == address,
                "Kiln has another address than CUDA");
        check(kiln_launch(gpu, accumulate, kiln_grid1(N * N, 0), KILN_ARGS(total, product)));
    }
    float *result = allocate(BYTES);
    check(kiln_read(gpu, total, 0, result, BYTES));
    verify(result);
    printf("%d rounds in order on %s, at %p on both sides\n", ROUNDS, kiln_client_device(gpu)->name,
           address);

    free(result);
    check_cublas(cublasDestroy(cublas));
    kiln_buffer_release(matrix);
    kiln_buffer_release(product);
    kiln_buffer_release(total);
    kiln_kernel_release(generate);
    kiln_kernel_release(accumulate);
    kiln_client_release(side);
    kiln_client_release(gpu);
    return 0;
}
