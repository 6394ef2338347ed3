#include "loader/tools/conform/conform.h"

#include "loader/tools/child.h"
#include "loader/tools/conform/checks.h"
#include "loader/tools/json.h"
#include "loader/tools/terminal.h"

namespace tenon::tools::conform {
namespace {

struct Group {
  const char* name;
  const std::span<const Check>& checks;
};

constexpr Group kGroups[] = {
    {"table", kTableChecks},    {"errors", kErrorChecks},       {"events", kEventChecks},
    {"buffers", kBufferChecks}, {"lifetimes", kLifetimeChecks}, {"programs", kProgramChecks},
};

Json Verdict(const char* result, const Json& detail = nullptr) {
  return {{"result", result}, {"detail", detail}};
}

// Gives `body` a client in a child process. What it returns, if it does, is a passing detail.
Json Attempt(const Request& request, const std::function<Json(const host::Client&)>& body) {
  const auto in_child = [&] {
    try {
      return Dump(Verdict("passed", body(host::Client(request.plugin))));
    } catch (const NotOffered& absence) {
      return Dump(Verdict("skipped", absence.reason));
    } catch (const std::exception& exception) {
      return Dump(Verdict("failed", exception.what()));
    }
  };
  try {
    return Json::parse(RunInChild(in_child, std::chrono::seconds(request.timeout_seconds)));
  } catch (const host::Error& error) {
    return Verdict("failed", error.what());
  }
}

Json Introduce(const host::Client& client) {
  const PJRT_Api_Version& pjrt = client.api()->pjrt_api_version;
  return {{"platform", client.platform_name()},
          {"pjrt_version",
           std::to_string(pjrt.major_version) + "." + std::to_string(pjrt.minor_version)},
          {"device", client.devices()[0].kind()}};
}

class Report {
 public:
  Report(const Request& request, std::ostream& out) : is_json_(request.json), out_(out) {
    json_ = {{"plugin", request.plugin},
             {"platform", nullptr},
             {"pjrt_version", nullptr},
             {"device", nullptr},
             {"checks", Json::array()},
             {"passed", 0},
             {"failed", 0},
             {"skipped", 0}};
  }

  void Describe(const Json& introduction) {
    json_.update(introduction);
    if (is_json_) return;
    out_ << Text(json_["platform"]) << " on " << Text(json_["device"]) << ", PJRT "
         << Text(json_["pjrt_version"]) << "\n";
  }

  void Add(const std::string& name, const Json& verdict) {
    const std::string result = verdict["result"];
    json_["checks"].push_back({{"name", name}, {"result", result}, {"detail", verdict["detail"]}});
    json_[result] = count(result) + 1;
    if (is_json_) return;
    out_ << (result == "passed" ? "ok    " : result == "failed" ? "FAIL  " : "skip  ") << name;
    if (result != "passed") out_ << ": " << Text(verdict["detail"]);
    out_ << "\n" << std::flush;
  }

  void Close() {
    if (is_json_) {
      out_ << Dump(json_, 2) << "\n";
    } else {
      out_ << count("passed") << " passed, " << count("failed") << " failed, " << count("skipped")
           << " skipped\n";
    }
  }

  int count(const std::string& result) const { return json_[result]; }

 private:
  const bool is_json_;
  std::ostream& out_;
  Json json_;
};

void RunChecks(const Request& request, Report& report) {
  for (const Group& group : kGroups) {
    for (const Check& check : group.checks) {
      const std::string name = std::string(group.name) + ": " + check.name;
      if (name.find(request.only) == std::string::npos) continue;
      report.Add(name, Attempt(request, [&](const host::Client& client) {
                   check.run(client);
                   return Json();
                 }));
    }
  }
}

}  // namespace

void Run(const Request& request, std::ostream& out) {
  Report report(request, out);
  const Json start = Attempt(request, Introduce);
  const bool has_started = start["result"] == "passed";
  if (has_started) report.Describe(start["detail"]);
  report.Add("start: a client has a device", has_started ? Verdict("passed") : start);
  if (has_started) RunChecks(request, report);
  report.Close();
  if (report.count("failed") == 0) return;
  throw host::Error(PJRT_Error_Code_FAILED_PRECONDITION,
                    request.plugin + (has_started ? " does not conform"
                                                  : ": " + start["detail"].get<std::string>()));
}

}  // namespace tenon::tools::conform
