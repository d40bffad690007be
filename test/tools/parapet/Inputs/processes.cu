// Programs that fork, use many threads, crash, or go on until they are stopped.
#include <csignal>
#include <cstdio>
#include <string>
#include <sys/resource.h>
#include <sys/wait.h>
#include <thread>
#include <unistd.h>
#include <vector>

__global__ void count(int *counter) { atomicAdd(counter, 1); }

static bool counts(int launches) {
  int *counter, total = 0;
  cudaStream_t stream;
  cudaStreamCreate(&stream);
  cudaMalloc(&counter, sizeof total);
  cudaMemsetAsync(counter, 0, sizeof total, stream);
  for (int i = 0; i < launches; ++i) count<<<80, 256, 0, stream>>>(counter);
  cudaMemcpyAsync(&total, counter, sizeof total, cudaMemcpyDeviceToHost, stream);
  cudaStreamSynchronize(stream);
  return cudaFree(counter) == cudaSuccess && total == launches * 80 * 256;
}

int main(int, char **argv) {
  const std::string what = argv[1];
  if (what == "full") {
    // No file can grow, as on a full disk.
    const rlimit nothing{0, 0};
    std::signal(SIGXFSZ, SIG_IGN), setrlimit(RLIMIT_FSIZE, &nothing);
  }
  if (!counts(1)) return 1;
  if (what == "crash") std::raise(SIGSEGV);
  if (what == "endless") {
    std::printf("%d\n", getpid()), std::fflush(stdout);
    while (counts(1)) continue;
  }
  for (int child = 0; what == "fork" && child < 3; ++child) {
    int status = 0;
    if (fork() == 0) return !counts(2);
    if (wait(&status) < 0 || status != 0) return 1;
  }
  std::vector<std::thread> threads;
  while (what == "threads" && threads.size() < 32)
    threads.emplace_back([] { counts(3) || (_exit(1), true); });
  for (std::thread &thread : threads) thread.join();
}
