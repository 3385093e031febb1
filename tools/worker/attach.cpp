#include "tools/worker/attach.hpp"

#include "rtc/attach/worker/answer.hpp"
#include "src/support/build_info.hpp"
#include "src/support/system.hpp"
#include "src/support/wire.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <csignal>

void answer_an_application(const std::vector<std::string>& arguments) {
  using namespace kiln;
  ::prctl(PR_SET_PDEATHSIG, SIGKILL);
  (void)std::signal(SIGCHLD, SIG_DFL);
  // What a driver prints must not get into the reply.
  const int reply = ::fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
  ::dup2(open_file("/dev/null", O_WRONLY).get(), STDOUT_FILENO);
  if (!arguments[3].empty()) ::setenv("KILN_HIP_RUNTIME", arguments[3].c_str(), 0);

  rtc::attach::Query query{arguments[1] == "hip" ? Backend::hip : Backend::cuda,
                           arguments[2] == "preloaded",
                           {arguments.begin() + 5, arguments.end()}};
  if (arguments[4] == "again")
    query.configuration = wire::unpack<decltype(query.configuration)>(read_file("/proc/self/fd/0").value());
  if (!query.configuration.empty() && query.configuration.back().is_held) {
    query.defaults = query.configuration.back();
    query.configuration.pop_back();
  }
  ::_exit(write_all(reply, wire::pack(build_info::id(), rtc::attach::answer(query))) ? 0 : 1);
}
