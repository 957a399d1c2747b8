// One way of using the GPU from CUDA C, chosen by the argument. It exits 0 if the GPU did what was asked.
#include <cuda_runtime.h>

#include <chrono>
#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>
#include <vector>

#define MUST(call) if (cudaError_t status = (call)) { fprintf(stderr, "%s: %s\n", #call, cudaGetErrorName(status)); exit(1); }

__global__ void count(int *total) { atomicAdd(total, 1); }

static cudaGraphExec_t capture(cudaStream_t stream, int *total) {
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    MUST(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    count<<<1, 1, 0, stream>>>(total);
    MUST(cudaStreamEndCapture(stream, &graph));
    MUST(cudaGraphInstantiateWithFlags(&ready, graph, 0));
    return ready;
}

// Every thread makes its first launch at once, while the hook is leaving.
static int race(int *total) {
    auto start = std::chrono::steady_clock::now() + std::chrono::milliseconds(50);
    std::vector<std::thread> threads;
    for (int i = 0; i < 8; i++)
        threads.emplace_back([=] {
            MUST(cudaFree(0));
            while (std::chrono::steady_clock::now() < start) {}
            for (int j = 0; j < 500; j++) count<<<1, 1>>>(total);
        });
    for (auto &thread : threads) thread.join();
    return 8 * 500;
}

// Threads make their first CUDA call around the moment of the first launch, while the hook is leaving.
static int latecomers(int *total) {
    auto start = std::chrono::steady_clock::now() + std::chrono::milliseconds(50);
    std::vector<std::thread> threads;
    for (int i = 0; i < 8; i++)
        threads.emplace_back([=] {
            std::this_thread::sleep_until(start + std::chrono::microseconds(100 << i));
            for (int j = 0; j < 500; j++) count<<<1, 1>>>(total);
        });
    cudaFuncAttributes loaded;
    MUST(cudaFuncGetAttributes(&loaded, count));
    std::this_thread::sleep_until(start);
    count<<<1, 1>>>(total);
    for (auto &thread : threads) thread.join();
    return 1 + 8 * 500;
}

// Gives up after some seconds, so that a fault does not hold the GPU.
__global__ void count_when_told(volatile int *told, int *total) {
    for (long long start = clock64(); !*told && clock64() - start < 4000000000;) {}
    if (*told) atomicAdd(total, 1);
}

// The first kernel waits for the host, so the hook must not wait for the kernel.
static int waiting(int *total) {
    int *told;
    MUST(cudaMallocHost(&told, sizeof *told));
    *told = 0;
    count_when_told<<<1, 1>>>(told, total);
    *(volatile int *)told = 1;
    return 1;
}

// The first launch comes while another stream is being captured, which most CUDA calls of the hook's would spoil.
static int beside_capture(int *total) {
    cudaStream_t captured, other;
    cudaGraph_t graph;
    cudaGraphExec_t ready;
    MUST(cudaStreamCreateWithFlags(&captured, cudaStreamNonBlocking));
    MUST(cudaStreamCreateWithFlags(&other, cudaStreamNonBlocking));
    MUST(cudaStreamBeginCapture(captured, cudaStreamCaptureModeGlobal));
    count<<<1, 1, 0, captured>>>(total);
    count<<<1, 1, 0, other>>>(total);
    count<<<1, 1, 0, captured>>>(total);
    MUST(cudaStreamEndCapture(captured, &graph));
    MUST(cudaGraphInstantiateWithFlags(&ready, graph, 0));
    MUST(cudaGraphLaunch(ready, captured));
    return 3;
}

// Prints the microseconds that a launch takes, for each of many short rounds.
static int time_launches(int *total) {
    const int rounds = 40, launches = 2500;
    for (int round = 0; round < rounds; round++) {
        auto start = std::chrono::steady_clock::now();
        for (int i = 0; i < launches; i++) count<<<1, 1>>>(total);
        MUST(cudaDeviceSynchronize());
        printf("%f\n", std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / launches);
    }
    return rounds * launches;
}

// Returns how many kernels should have run.
static int work(const std::string &how, int *total) {
    void *arguments[] = {&total};
    cudaStream_t stream;
    MUST(cudaStreamCreate(&stream));
    cudaLaunchConfig_t config = {dim3(1), dim3(1), 0, stream, nullptr, 0};
    if (how == "race") return race(total);
    if (how == "latecomers") return latecomers(total);
    if (how == "waiting") return waiting(total);
    if (how == "beside_capture") return beside_capture(total);
    if (how == "timed") return time_launches(total);
    if (how == "kernel") { count<<<1, 1>>>(total); return 1; }
    if (how == "extended") { MUST(cudaLaunchKernelEx(&config, count, total)); return 1; }
    if (how == "cooperative") { MUST(cudaLaunchCooperativeKernel((void *)count, 1, 1, arguments)); return 1; }
    if (how == "graph") { MUST(cudaGraphLaunch(capture(stream, total), stream)); return 1; }
    if (how == "captured") { capture(stream, total); return 0; }
    if (how == "failed") { count<<<1, 4096>>>(total); return cudaGetLastError() ? 0 : -1; }
    return how == "copies" ? 0 : -1;
}

int main(int argc, char **argv) {
    int *total, counted = 0;
    MUST(cudaMalloc(&total, sizeof *total));
    MUST(cudaMemcpy(total, &counted, sizeof counted, cudaMemcpyHostToDevice));
    int expected = work(argc > 1 ? argv[1] : "", total);
    MUST(cudaDeviceSynchronize());
    MUST(cudaMemcpy(&counted, total, sizeof counted, cudaMemcpyDeviceToHost));
    return counted != expected;
}
