// Does what its arguments say: "launch N", "open FILE", "call N" for that plugin, "close", "device N", "cd FOLDER",
// "remove FILE", "unset", "threads" and "fork".
#include "api.cuh"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdio>
#include <cstdlib>
#include <string>
#include <thread>

__global__ void __launch_bounds__(256) mix(float* values, int count) {
  if (threadIdx.x < count) values[threadIdx.x] += 1;
}

int main(int argc, char** argv) {
  std::setvbuf(stdout, nullptr, _IOLBF, 0);
  std::puts("main");
  void* plugin = nullptr;
  for (int at = 1; at < argc; ++at) {
    const std::string word = argv[at];
    if (word == "launch") mix<<<1, std::atoi(argv[++at])>>>(nullptr, 0);
    if (word == "open" && (plugin = dlopen(argv[++at], RTLD_NOW)) == nullptr) return std::puts(dlerror()), 9;
    if (word == "call") reinterpret_cast<void (*)(int)>(dlsym(plugin, "launch"))(std::atoi(argv[++at]));
    if (word == "close") dlclose(plugin);
    if (word == "device") (void)API(SetDevice)(std::atoi(argv[++at]));
    if (word == "cd" && chdir(argv[++at]) != 0) return 9;
    if (word == "remove") std::remove(argv[++at]);
    if (word == "unset") unsetenv("KILN_CONFIG");
    if (word == "fork" && fork() != 0) wait(nullptr);
    if (word == "threads") {
      std::thread others[8];
      for (std::thread& other : others) other = std::thread([] { mix<<<1, 256>>>(nullptr, 0); });
      for (std::thread& other : others) other.join();
    }
  }
  return API(GetLastError)() == API(Success) ? 0 : 1;
}
