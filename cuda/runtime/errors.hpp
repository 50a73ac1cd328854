// CUDA's failures, as exceptions that say what to do.
#pragma once

#include <cuda_runtime.h>

namespace flashsom::gpu {

// Throws a std::bad_alloc when memory ran out, and std::runtime_error for any other failure.
// `doing` completes "CUDA failed while ...".
void check(cudaError_t status, const char* doing);

// For destructors. CUDA keeps a failure of the GPU itself, and the next checked call reports it.
void forgive(cudaError_t status) noexcept;

// The number of GPUs, which is at least one: otherwise this throws the reason.
int count_gpus();

// A child of a process that has found a GPU can make no CUDA call at all.
bool forked() noexcept;
void refuse_if_forked();

}  // namespace flashsom::gpu
