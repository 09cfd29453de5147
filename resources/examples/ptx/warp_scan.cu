// Running totals within one warp. Lanes pass values by shuffles, not memory.

__global__ void warp_scan(const int* values, int* totals) {
  const int lane = threadIdx.x;
  int sum = values[lane];
  for (int distance = 1; distance < 32; distance *= 2) {
    const int lower = __shfl_up_sync(0xFFFFFFFF, sum, distance);
    if (lane >= distance) sum += lower;
  }
  totals[lane] = sum;
}
