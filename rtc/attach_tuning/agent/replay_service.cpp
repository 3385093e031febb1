#include "rtc/attach_tuning/agent/replay_service.hpp"

#include "rtc/attach_tuning/agent/replayer.hpp"
#include "src/support/wire.hpp"

#include <unistd.h>

namespace kiln::rtc::attach {
namespace {

CUfunction kernel_that_runs(const HeldLaunch& launch) {
  const cuda::DriverApi& api = cuda::driver_api();
  auto* function = static_cast<CUfunction>(launch.function);
  if (!launch.runs_copy) return function;
  CUmodule module = nullptr;
  api.check(api.cuFuncGetModule(&module, function), "find the kernel's module");
  api.check(api.cuModuleGetFunction(&function, module, SiteBounds{launch.symbol}.copy().c_str()), "find the kernel");
  return function;
}

Answer carry_out(const ReplayRequest& request, const HeldLaunch& launch, std::optional<Replayer>& replayer) {
  Answer answer;
  switch (request.kind) {
  case ReplayRequest::Kind::wait:
    launch.stop_other_threads();
    launch.driver.synchronize();
    break;
  case ReplayRequest::Kind::save:
    replayer.emplace(launch.driver, kernel_that_runs(launch), launch.symbol, launch.offer.launch, launch.flushes_cache)
        .save(request);
    break;
  case ReplayRequest::Kind::learn: answer.differs = replayer.value().learn(); break;
  case ReplayRequest::Kind::load: replayer.value().load(request.candidate, request.code); break;
  case ReplayRequest::Kind::unload: replayer.value().unload(request.candidate); break;
  case ReplayRequest::Kind::check:
  case ReplayRequest::Kind::time:
    answer.milliseconds = replayer.value().run(request.candidate);
    answer.differs = request.kind == ReplayRequest::Kind::check && !replayer.value().has_the_right_output();
    break;
  }
  return answer;
}

} // namespace

void serve_replay(const Channel& command, const HeldLaunch& launch) {
  std::optional<Replayer> replayer;
  for (bool is_open = command.send(wire::pack(launch.offer)); is_open;) {
    const std::optional<std::string> message = command.receive();
    if (!message) break;
    Answer answer;
    try {
      answer = carry_out(wire::unpack<ReplayRequest>(*message), launch, replayer);
    } catch (const std::exception& error) {
      const auto* own = dynamic_cast<const Error*>(&error);
      answer = {own != nullptr ? own->diagnostic().message : error.what(),
                cuda::driver_api().cuCtxSynchronize() != CUDA_SUCCESS};
    }
    is_open = command.send(wire::pack(answer));
  }
  try {
    if (replayer) replayer->restore();
  } catch (const Error& error) {
    std::fprintf(stderr, "%s\nnote: kiln cannot restore the memory, so the application ends here\n", error.what());
    ::_exit(1);
  }
}

} // namespace kiln::rtc::attach
