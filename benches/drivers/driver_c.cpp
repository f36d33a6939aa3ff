// Serves the jobs of the C file that it is linked with.
#include "protocol.hpp"

extern "C" uint64_t run_job(const char* path, const char* job);

int main() {
  return serve([](const std::string& path, const std::string& job) {
    return run_job(path.c_str(), job.c_str());
  });
}
