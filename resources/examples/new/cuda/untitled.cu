// y[i] = 2 * x[i], with one thread for each element.
// Compiling it needs NVRTC or nvcc.

__global__ void my_kernel(unsigned n, const float* x, float* y) {
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < n) y[i] = 2 * x[i];
}
