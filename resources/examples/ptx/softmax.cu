// The softmax of one long vector. No block can see all of it, so it takes two launches.

constexpr int threads = 256;

// The largest value of some elements, and the sum of exp(x - largest) over them.
struct Part {
  float largest, sum;
};

__device__ Part join(Part a, Part b) {
  float largest = fmaxf(a.largest, b.largest);
  return {largest, a.sum * expf(a.largest - largest) + b.sum * expf(b.largest - largest)};
}

__device__ Part join_block(Part own) {
  __shared__ Part parts[threads];
  parts[threadIdx.x] = own;
  for (int half = threads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) parts[threadIdx.x] = join(parts[threadIdx.x], parts[threadIdx.x + half]);
  }
  __syncthreads();
  return parts[0];
}

constexpr float lowest = -3e38f;

// Each block sums up its share of x.
__global__ void summarize(const float* x, Part* parts, int n) {
  Part own{lowest, 0};
  for (int i = blockIdx.x * threads + threadIdx.x; i < n; i += gridDim.x * threads)
    own = join(own, {x[i], 1});
  own = join_block(own);
  if (threadIdx.x == 0) parts[blockIdx.x] = own;
}

// Each block joins all the parts for itself, and then scales its share.
__global__ void normalize(const float* x, const Part* parts, float* y, int n) {
  Part all{lowest, 0};
  for (int i = threadIdx.x; i < gridDim.x; i += threads) all = join(all, parts[i]);
  all = join_block(all);
  for (int i = blockIdx.x * threads + threadIdx.x; i < n; i += gridDim.x * threads)
    y[i] = expf(x[i] - all.largest) / all.sum;
}
