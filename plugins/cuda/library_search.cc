#include "plugins/cuda/library_search.h"

#include <dlfcn.h>
#include <link.h>
#include <sys/auxv.h>

#include <algorithm>
#include <cstdlib>
#include <filesystem>

#include "absl/strings/match.h"
#include "absl/strings/str_cat.h"
#include "core/base/status.h"
#include "os/folders.h"
#include "os/os.h"

namespace tenon {
namespace {

using Path = std::filesystem::path;
using Paths = std::vector<Path>;

constexpr int kOldestMajor = 11;  // The first that takes a workspace.
constexpr int kNewestMajor = 13;
constexpr int kOldestGpuOf13 = 75;

// Newest first. A release needs a driver of its own major version, or a later one.
std::vector<int> UsableMajors(int driver_version, int compute_capability) {
  const int newest = compute_capability < kOldestGpuOf13 ? 12 : kNewestMajor;
  std::vector<int> majors;
  for (int major = std::min(newest, driver_version / 1000); major >= kOldestMajor; --major) {
    majors.push_back(major);
  }
  return majors;
}

// The entries of `folder` whose names start with `prefix`, in order.
Paths Entries(const Path& folder, absl::string_view prefix = "") {
  Paths paths = os::ListFolder(folder);
  std::erase_if(
      paths, [&](const Path& path) { return !absl::StartsWith(path.filename().native(), prefix); });
  return paths;
}

Paths FromVariables(std::initializer_list<const char*> variables) {
  Paths paths;
  for (const char* variable : variables) {
    if (const std::string value = os::Variable(variable); !value.empty()) paths.emplace_back(value);
  }
  return paths;
}

// Where the libraries that the process has already loaded lie. A second copy would be a waste.
void AddLoaded(Paths& folders) {
  const auto visit = [](dl_phdr_info* library, size_t, void* paths) {
    if (absl::StrContains(library->dlpi_name, "/libcublas.so") ||
        absl::StrContains(library->dlpi_name, "/libnccl.so")) {
      static_cast<Paths*>(paths)->push_back(Path(library->dlpi_name).parent_path());
    }
    return 0;
  };
  dl_iterate_phdr(visit, &folders);
}

void AddWheels(const Path& site_packages, Paths& folders) {
  for (const char* wheel : {"cu13", "cublas", "nccl"}) {
    folders.push_back(site_packages / "nvidia" / wheel / "lib");
  }
}

// Wheels that were installed beside the one that holds this plugin.
void AddNeighbours(Paths& folders) {
  Dl_info plugin;
  if (dladdr(reinterpret_cast<void*>(&AddNeighbours), &plugin) == 0) return;
  for (Path path = plugin.dli_fname; path.has_relative_path(); path = path.parent_path()) {
    if (path.filename() == "site-packages" || path.filename() == "dist-packages") {
      AddWheels(path, folders);
    }
  }
}

// The Python or conda environment that holds the running program, and those that are activated.
void AddEnvironments(Paths& folders) {
  Paths prefixes = FromVariables({"VIRTUAL_ENV", "CONDA_PREFIX"});
  // Unlike /proc/self/exe, this does not follow the link that leads out of a virtual environment.
  // NOLINTNEXTLINE(performance-no-int-to-ptr)
  const auto* program = reinterpret_cast<const char*>(getauxval(AT_EXECFN));
  if (program != nullptr && getauxval(AT_SECURE) == 0) {
    const Path folder = Path(program).parent_path();
    if (folder.filename() == "bin") prefixes.insert(prefixes.begin(), folder.parent_path());
  }
  for (const Path& prefix : prefixes) {
    for (const Path& python : Entries(prefix / "lib", "python3")) {
      AddWheels(python / "site-packages", folders);
    }
    folders.push_back(prefix / "lib");
    for (const Path& target : Entries(prefix / "targets")) folders.push_back(target / "lib");
  }
}

// LD_LIBRARY_PATH, the program's own run path, and the system's folders.
void AddLoaderPath(Paths& folders) {
  void* program = dlopen(nullptr, RTLD_LAZY);
  Dl_serinfo size;
  if (program == nullptr || dlinfo(program, RTLD_DI_SERINFOSIZE, &size) != 0) return;
  std::vector<Dl_serinfo> list(size.dls_size / sizeof size + 1, size);
  if (dlinfo(program, RTLD_DI_SERINFO, list.data()) != 0) return;
  const Dl_serpath* entries = list.front().dls_serpath;
  for (unsigned i = 0; i < size.dls_cnt; ++i) folders.emplace_back(entries[i].dls_name);
}

// JetPack keeps cuBLAS where the toolkit does.
void AddToolkits(Paths& folders) {
  Paths roots = FromVariables({"CUDA_HOME", "CUDA_PATH"});
  std::ranges::copy(Entries("/usr/local", "cuda"), std::back_inserter(roots));
  roots.emplace_back("/opt/cuda");
  for (const Path& root : roots) folders.push_back(root / "lib64");
}

Paths UsualFolders() {
  Paths folders;
  for (const auto add : {AddLoaded, AddNeighbours, AddEnvironments, AddLoaderPath, AddToolkits}) {
    add(folders);
  }
  // Code is never taken from the working directory.
  std::erase_if(folders, [](const Path& folder) { return folder.is_relative(); });
  return folders;
}

bool IsFile(const Path& path) {
  std::error_code error;
  return std::filesystem::is_regular_file(path, error);
}

cublas::Search SearchIn(const Paths& folders, const std::vector<int>& majors) {
  cublas::Search search;
  for (const Path& folder : folders) {
    if (std::ranges::count(search.folders, folder.native()) > 0) continue;
    search.folders.push_back(folder);
    for (const int major : majors) {
      const Path file = folder / absl::StrCat("libcublas.so.", major);
      if (!IsFile(file)) continue;
      search.file = file;
      return search;
    }
  }
  return search;
}

}  // namespace

absl::StatusOr<cublas::Search> cublas::Find(const std::string& option, int driver_version,
                                            int compute_capability) {
  if (option == "off") return Search();
  const std::vector<int> majors = UsableMajors(driver_version, compute_capability);
  if (option.empty() || option == "auto") return SearchIn(UsualFolders(), majors);

  const Path path = std::filesystem::absolute(option);
  Search search = IsFile(path) ? Search{.file = path} : SearchIn({path}, majors);
  if (search.file.empty()) {
    return Invalid(
        "the option cublas (TENON_CUBLAS) is \"%s\", which holds no cuBLAS that this driver can "
        "run: expected auto, off, or the folder or file of libcublas.so.N",
        option);
  }
  return search;
}

std::vector<std::string> nccl::Candidates() {
  constexpr char kLibrary[] = "libnccl.so.2";
  std::vector<std::string> files;
  for (const Path& folder : UsualFolders()) {
    if (IsFile(folder / kLibrary)) files.push_back(folder / kLibrary);
  }
  files.emplace_back(kLibrary);
  return files;
}

}  // namespace tenon
