# shellcheck shell=bash disable=SC2034,SC2154
# The part of ./dev that makes packages: binaries that need nothing but an old glibc.

# Prints the root of glibc 2.17 for an architecture, as conda-forge has it.
old_glibc_root() {
  local prefix=$cache/old-glibc-$1 name=sysroot_linux-${1/x86_64/64}
  if [[ ! -d $prefix ]]; then
    has micromamba || die "packages link against conda-forge's $name. Install micromamba to get it."
    micromamba create -qy -p "$prefix" -c conda-forge "$name=2.17" >&2
  fi
  echo "$prefix/$1-conda-linux-gnu/sysroot"
}

# Unpacks the source of the installed libabsl-dev as $1/source, without changing apt's settings.
fetch_abseil() {
  local apt=(apt-get -qq -o APT::Sandbox::User="$(id -un)" -o Dir::Cache="$1" -o Dir::State::Lists="$1/lists"
    -o Dir::Etc::SourceList="$1/sources.list" -o Dir::Etc::SourceParts=/dev/null)
  mkdir -p "$1/lists/partial"
  update_package_lists
  # shellcheck disable=SC2016  # These are apt's fields.
  apt-get indextargets --format 'deb-src $(REPO_URI) $(RELEASE) main' 'Identifier: Packages' \
    "Origin: $(dpkg-vendor --query Vendor)" | sort -u >"$1/sources.list"
  "${apt[@]}" update
  # shellcheck disable=SC2016
  (cd "$1" && "${apt[@]}" source "$(dpkg-query -Wf 'abseil=${source:Version}' "libabsl-dev:$(dpkg --print-architecture)")")
  mv "$1"/abseil-*/ "$1/source"
}

# Debian's static Abseil cannot go into a shared library, so this compiles the same source with
# -fPIC for an architecture. $2 is that architecture's root. Prints a folder of pkg-config files.
build_abseil() {
  local folder=$cache/abseil file
  local result=$folder/$1
  if [[ ! -d $result/pkgconfig ]]; then
    install_packages dpkg-dev
    [[ -d $folder/source ]] || fetch_abseil "$folder"
    CXX=$1-linux-gnu-g++ cmake -G Ninja -S "$folder/source" -B "$result" -DCMAKE_CXX_STANDARD=20 \
      -DCMAKE_BUILD_TYPE=Release -DCMAKE_POSITION_INDEPENDENT_CODE=ON -DABSL_PROPAGATE_CXX_STD=ON \
      -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$1" -DCMAKE_ARCHIVE_OUTPUT_DIRECTORY="$result/archives"
    cmake --build "$result"
    mkdir "$result/pkgconfig"
    for file in "$2/usr/lib/$1-linux-gnu/pkgconfig"/absl_*.pc; do
      sed "s#^libdir=.*#libdir=/$(realpath --relative-to="$2" "$result/archives")#" "$file" >"$result/pkgconfig/${file##*/}"
    done
  fi >&2
  echo "$result/pkgconfig"
}

build_for_package() {
  local configure=configure system_root=/ glibc abseil
  if [[ $1 != "$(uname -m)" ]]; then
    [[ $1 == aarch64 ]] || die "cannot build for $1 here. The architectures are $(uname -m) and aarch64."
    set_up_for_arm
    configure=configure_for_arm system_root=$arm_root
  fi
  glibc=$(old_glibc_root "$1")
  abseil=$(build_abseil "$1" "$system_root")
  build=$root/build-package-$1
  "$configure" -Dtests=disabled -Dgloo=disabled -Dprefer_static=true --prefix=/ --libdir=lib \
    -Dold_glibc="$glibc" -Dpkg_config_path="$abseil"
  ninja -C "$build" >&2
  build_gloo_for_package "$1" "$system_root" "$build/gloo"
}

make_packages() {
  set_up
  pip_install wheel
  (($# > 0)) || set -- "$(uname -m)" aarch64
  local architecture
  for architecture in $(printf '%s\n' "$@" | uniq); do
    build_for_package "$architecture"
    "$venv/bin/python" "$root/packaging/package.py" "$build"
  done
}
