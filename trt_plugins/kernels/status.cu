#include "kernels/kernels.h"

char const* pc_enhance_describe(cudaError_t status) { return cudaGetErrorString(status); }
