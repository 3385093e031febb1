#include "tools/kiln/command.hpp"
#include "tools/kiln/json_output.hpp"

#include <kiln/kiln.hpp>

#include <fmt/format.h>

namespace kiln::cli {
namespace {

Json describe_compiler(const CompilerStatus& compiler) {
  return {{"available", compiler.available},
          {"name", compiler.name},
          {"path", compiler.path.string()},
          {"reason", compiler.reason}};
}

Json describe_backend(Backend backend) {
  const DeviceList list = find_devices(backend);
  Json devices = Json::array();
  for (const DeviceInfo& device : list.devices)
    devices.push_back({{"index", device.index},
                       {"name", device.name},
                       {"target", device.target},
                       {"warp_size", device.warp_size},
                       {"multiprocessors", device.multiprocessors},
                       {"memory_bytes", device.memory_bytes},
                       {"max_shared_bytes", device.max_shared_bytes},
                       {"driver", device.driver}});
  return {{"backend", name_of(backend)},
          {"compiler", describe_compiler(find_compiler(backend))},
          {"full_compiler", describe_compiler(find_full_compiler(backend))},
          {"devices", devices},
          {"reason", list.reason}};
}

void print_backend(const Json& backend) {
  const auto text = [](const Json& value) { return value.is_string() ? value.get<std::string>() : value.dump(); };
  const auto line = [&](const Json& compiler) {
    return compiler["available"] ? text(compiler["name"]) + ", " + text(compiler["path"])
                                 : "none: " + text(compiler["reason"]);
  };
  fmt::print("{}\n  compiler  {}\n", text(backend["backend"]), line(backend["compiler"]));
  if (backend["backend"] != "cpu") fmt::print("  full      {}\n", line(backend["full_compiler"]));
  for (const Json& device : backend["devices"])
    fmt::print("  device {}  {}: {}, warp size {}, {} multiprocessors, {:.1f} GiB, {}\n", text(device["index"]),
               text(device["name"]), text(device["target"]), text(device["warp_size"]), text(device["multiprocessors"]),
               device["memory_bytes"].get<double>() / (1U << 30U), text(device["driver"]));
  if (backend["devices"].empty()) fmt::print("  device    none: {}\n", text(backend["reason"]));
}

void define_devices(const Command& command) {
  const auto json = std::make_shared<bool>();
  command.option("--json", json.get(), "Print JSON, and nothing else, on standard output");
  command.action([json] {
    Json backends = Json::array();
    for (const Backend backend : {Backend::cuda, Backend::hip, Backend::cpu})
      backends.push_back(describe_backend(backend));
    if (*json)
      print_json({{"backends", backends}});
    else
      for (const Json& backend : backends) print_backend(backend);
    return 0;
  });
}

const Registration devices_command(0, "devices", "List the devices and compilers found, or why there are none",
                                   define_devices);

} // namespace
} // namespace kiln::cli
