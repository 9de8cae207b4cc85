#include "devices.hpp"

#include <string>
#include <vector>

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include "core/text.hpp"
#include "exec/discovery.hpp"

namespace phalanx::cli {
namespace {

using Json = nlohmann::ordered_json;

void print_json(const std::vector<exec::AcceleratorReport>& reports) {
  Json accelerators = Json::array();
  for (const auto& report : reports) {
    Json devices = Json::array();
    for (const auto& device : report.devices) {
      devices.push_back({{"device", to_string(device.device)},
                         {"ordinal", device.device.ordinal()},
                         {"kind", to_string(device.kind)},
                         {"name", device.name},
                         {"total_bytes", device.total_bytes}});
    }
    accelerators.push_back({{"accelerator", to_string(report.accelerator)},
                            {"devices", devices},
                            {"reason", report.devices.empty() ? Json(report.reason) : Json()}});
  }
  // A reason may quote a path, which need not be UTF-8.
  fmt::print("{}\n",
             Json{{"accelerators", accelerators}}.dump(2, ' ', false, Json::error_handler_t::replace));
}

void print_table(const std::vector<exec::AcceleratorReport>& reports) {
  for (const auto& report : reports) {
    if (report.devices.empty())
      fmt::print("{:<10}unavailable: {}\n", to_string(report.accelerator), report.reason);
    for (const auto& device : report.devices) {
      fmt::print("{:<10}{} ({}, {})\n", to_string(device.device), device.name, to_string(device.kind),
                 core::format_size(device.total_bytes));
    }
  }
}

}  // namespace

void print_devices(bool as_json) { (as_json ? print_json : print_table)(exec::survey()); }

}  // namespace phalanx::cli
