#include <cuda_runtime_api.h>

#include <cstdio>
#include <cstdlib>

#include "tests/device.h"

namespace {
void check(cudaError_t status) { expect(status == cudaSuccess, cudaGetErrorString(status)); }
}  // namespace

void expect(bool holds, std::string const& what) {
  if (holds) return;
  std::fprintf(stderr, "FAILED: %s\n", what.c_str());
  std::exit(EXIT_FAILURE);
}

bool has_gpu() {
  int devices = 0;
  cudaError_t const status = cudaGetDeviceCount(&devices);
  if (status != cudaSuccess) std::printf("skipped, no GPU: %s\n", cudaGetErrorString(status));
  return status == cudaSuccess && devices > 0;
}

DeviceBytes::DeviceBytes(size_t bytes) : bytes_(bytes) {
  if (bytes > 0) check(cudaMalloc(&data_, bytes));
}

DeviceBytes::DeviceBytes(std::vector<float> const& values)
    : DeviceBytes(values.size() * sizeof(float)) {
  check(cudaMemcpy(data_, values.data(), bytes_, cudaMemcpyHostToDevice));
}

DeviceBytes::~DeviceBytes() { cudaFree(data_); }

std::vector<int> DeviceBytes::to_indices() const {
  std::vector<int> indices(bytes_ / sizeof(int));
  check(cudaDeviceSynchronize());
  check(cudaMemcpy(indices.data(), data_, bytes_, cudaMemcpyDeviceToHost));
  return indices;
}
