# shellcheck shell=bash disable=SC2034,SC2154
# The part of ./dev that builds for AArch64 Linux on a Debian or Ubuntu of another architecture.

arm_root=$cache/aarch64/root

# apt-get for arm64, with a database of its own in which nothing is installed.
arm_apt_get() {
  local state=$cache/aarch64/apt
  mkdir -p "$state/lists/partial" "$state/archives/partial"
  touch "$state/status"
  (cd "$state/archives" && apt-get -qq -o APT::Architecture=arm64 -o APT::Architectures=arm64 \
    -o APT::Sandbox::User="$(id -un)" -o Dir::Cache="$state" -o Dir::State::Lists="$state/lists" \
    -o Dir::State::status="$state/status" "$@" >&2)
}

# Unpacks the packages that arm_apt_get has downloaded into the folder $1.
unpack_arm_packages() {
  local file
  mkdir -p "$1"
  for file in "$cache"/aarch64/apt/archives/*.deb; do
    dpkg-deb --extract "$file" "$1"
    rm "$file"
  done
  while read -r file; do
    ln -sfnr "$1$(readlink "$file")" "$file"
  done < <(find "$1" -lname '/*')
}

# Unpacks the libraries that Tenon needs into $arm_root. It installs nothing.
make_arm_root() {
  local llvm contents
  llvm=$(llvm_version)
  contents="llvm-$llvm ${library_packages[*]}"
  ! grep -qsxF "$contents" "$arm_root/contents" || return 0
  say "unpacking arm64 packages in $arm_root"
  arm_apt_get update
  arm_apt_get install -y --download-only --no-install-recommends libstdc++6 "${library_packages[@]}"
  # These would bring a whole compiler and Python with them.
  arm_apt_get download "llvm-$llvm-dev" "liblld-$llvm-dev" "liblld-$llvm" "libpolly-$llvm-dev"
  unpack_arm_packages "$arm_root"
  printf "[constants]\nroot = '%s'\n" "$arm_root" >"$arm_root.ini"
  echo "$contents" >"$arm_root/contents"
}

set_up_for_arm() {
  install_packages g++-aarch64-linux-gnu qemu-user
  make_arm_root
  # The cross compiler looks for lld among its own tools.
  mkdir -p "$cache/aarch64/bin"
  ln -sf "$(command -v ld.lld)" "$cache/aarch64/bin/ld.lld"
  export COMPILER_PATH=$cache/aarch64/bin
}

# `configure`, for AArch64.
configure_for_arm() {
  set_up_for_arm
  configure --cross-file "$arm_root.ini" --cross-file "$root/packaging/aarch64-linux.ini" \
    -Dgloo=disabled "$@"
}

# Runs the C++ tests under qemu, on the oldest core and on a recent one. The `share` leaves out the
# CUDA plugin and the slowest tests.
run_arm_tests() {
  build=$root/build-aarch64
  configure_for_arm -Dplugins=cpu,cuda
  # Only this processor has all the matrix units.
  QEMU_CPU=max GTEST_FILTER='*MatrixUnit*' run_cpp_tests -t 10 ops
  if [[ $1 == share ]]; then
    QEMU_CPU=cortex-a53 run_cpp_tests -t 10 abi loader ops
    return
  fi
  QEMU_CPU=cortex-a53 run_cpp_tests -t 20
  QEMU_CPU=neoverse-n1 run_cpp_tests -t 20 --no-suite simulated
}
