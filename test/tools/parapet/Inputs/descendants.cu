// A child that overflows a buffer, started or ended in each of the ways that could take it out of the run.
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <spawn.h>
#include <string>
#include <sys/wait.h>
#include <unistd.h>

__global__ void set(int *words, int index) { words[index] += 1; }

constexpr int wordCount = 8;

static int *queue(int index) {
  int *words;
  cudaMalloc(&words, wordCount * sizeof *words);
  set<<<1, 1>>>(words, index);
  return words;
}

static void actAsChild(const std::string &how, char *self) {
  char *arguments[] = {self, const_cast<char *>("overflow"), nullptr};
  char *nothing[] = {nullptr};
  const std::string command = std::string(self) + " overflow";
  pid_t spawned = 0;

  if (how == "execve") execve(self, arguments, nothing);
  if (how == "spawn" && posix_spawn(&spawned, self, nullptr, nullptr, arguments, nothing) == 0) wait(nullptr);
  // NOLINTNEXTLINE(bugprone-command-processor): that call is what is tested.
  if (how == "system" && clearenv() == 0 && std::system(command.c_str()) == -1) std::abort();
  if (how == "orphan" && setsid() > 0) {
    usleep(300000);
    queue(wordCount);
  }
  if (how == "_exit") {
    queue(wordCount);
    _exit(0);
  }
  if (how == "exec") {
    queue(wordCount);
    execlp("true", "true", nullptr);
  }
  if (how == "killed") {
    queue(wordCount);
    raise(SIGKILL);
  }
  if (how == "terminated-when-idle") {
    queue(0);
    cudaDeviceSynchronize();
    raise(SIGTERM);
  }
}

/// Each child must see what the parent's queued kernel has stored, once.
static bool forksWithWorkQueued() {
  int *words = queue(0);
  for (int child = 0; child < 3; ++child) {
    if (fork() == 0) {
      int first = 0;
      set<<<1, 1>>>(words, 0);
      cudaMemcpy(&first, words, sizeof first, cudaMemcpyDeviceToHost);
      std::exit(first != 2);
    }
    int status = 0;
    if (wait(&status) < 0 || status != 0) return false;
  }
  return true;
}

int main(int, char **argv) {
  const std::string how = argv[1];
  if (how == "forks") return !forksWithWorkQueued();
  queue(how == "overflow" ? wordCount : 0);
  if (how == "overflow") return 0;
  if (how == "daemon") {
    if (daemon(1, 1) == 0) queue(wordCount);
    return 0;
  }

  if (fork() == 0)
    actAsChild(how, argv[0]);
  else if (how != "orphan")
    wait(nullptr);
}
