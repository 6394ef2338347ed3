# shellcheck shell=bash disable=SC2034,SC2154
# The part of ./dev that compiles for macOS on Linux. Nothing that it builds can run: the system's
# headers come from the zig package, and all that the libraries would define is left undefined.

mac_root=$cache/macos

# With the newest Meson, as Homebrew has it.
install_mac_tools() {
  [[ ! -x $mac_root/tools/bin/meson ]] || return 0
  "$venv/bin/python" -m venv --clear "$mac_root/tools"
  "$mac_root/tools/bin/pip" install --quiet --disable-pip-version-check --no-compile 'ziglang==0.13.*' meson >&2
}

# Only these of the host's headers are the same on every system.
link_portable_headers() {
  local name
  mkdir -p "$mac_root/include" "$mac_root/pkgconfig"
  for name in CLI absl nlohmann protozero spirv vk_video vulkan xxhash.h; do
    ln -sfn "/usr/include/$name" "$mac_root/include/$name"
  done
  for name in CLI11 nlohmann_json zlib libzstd $(pkg-config --list-package-names | grep ^absl_); do
    printf 'Name: %s\nDescription:\nVersion: 0\n' "$name" >"$mac_root/pkgconfig/$name.pc"
  done
}

write_mac_cross_file() {
  local zig llvm
  zig=$("$mac_root/tools/bin/python" -c 'import ziglang; print(ziglang.__path__[0])')/lib
  llvm=$(llvm_version)
  cat >"$mac_root/cross.ini" <<END
[constants]
root = '$mac_root'
zig = '$zig'
llvm = '$llvm'
END
  # LLVM's headers, without its libraries.
  printf '#!/bin/sh\ncase "$*" in *--libs*) ;; *) exec %s "$@" ;; esac\n' "$LLVM_CONFIG" >"$mac_root/llvm-config"
  chmod +x "$mac_root/llvm-config"
}

# The names that a library exports, on one line.
exports_of() { "llvm-nm-$(llvm_version)" --extern-only --defined-only --just-symbol-name "$1" | xargs; }

check_macos_build() {
  install_packages "clang-$(llvm_version)" "lld-$(llvm_version)"
  install_mac_tools
  link_portable_headers
  write_mac_cross_file
  build=$root/build-macos
  (
    cd "$mac_root" || exit  # Meson's test of the linker leaves an a.out.
    PATH=$mac_root/tools/bin:$PATH LLVM_CONFIG=$mac_root/llvm-config configure --cross-file "$mac_root/cross.ini" \
      --cross-file "$root/packaging/aarch64-macos.ini" -Dplugins=cpu,vulkan -Dtests=disabled -Dgloo=disabled -Doptimization=0
  )
  LLVM_CONFIG=$mac_root/llvm-config ninja -C "$build"
  local plugin
  for plugin in cpu vulkan; do
    [[ $(exports_of "$build/plugins/$plugin/pjrt_c_api_tenon_${plugin}_plugin.dylib") == _GetPjrtApi ]] ||
      die "the macOS $plugin plugin should export GetPjrtApi alone"
  done
  [[ $(exports_of "$build/loader/libtenon_loader.0.dylib") =~ ^(_Tenon[A-Za-z]+ ?)+$ ]] ||
    die "the macOS loader should export its C API alone"
}
