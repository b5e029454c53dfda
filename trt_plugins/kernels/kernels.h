// The point operators that pc_enhance/ops/points.py defines, for PyTorch and for the plugins.
//
// Clouds are contiguous (batch, size, 3) float32 on the current device. Each call queues one
// kernel on `stream`; none allocates or waits, so all can be captured in a CUDA graph.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

extern "C" {

// The bytes of device memory that pc_enhance_farthest_points needs as `workspace`. Often none.
size_t pc_enhance_farthest_points_workspace(int32_t batch, int32_t size);

// Writes (batch, count) indices.
cudaError_t pc_enhance_farthest_points(float const* points, int32_t batch, int32_t size,
                                       int32_t count, void* workspace, int32_t* indices,
                                       cudaStream_t stream);

// Writes (batch, query_size, count) indices.
cudaError_t pc_enhance_nearest_neighbours(float const* points, float const* queries, int32_t batch,
                                          int32_t size, int32_t query_size, int32_t count,
                                          int32_t* indices, cudaStream_t stream);

// Writes (batch, query_size, count) indices.
cudaError_t pc_enhance_ball_query(float const* points, float const* queries, int32_t batch,
                                  int32_t size, int32_t query_size, int32_t count, float radius,
                                  int32_t* indices, cudaStream_t stream);

char const* pc_enhance_describe(cudaError_t status);
}
