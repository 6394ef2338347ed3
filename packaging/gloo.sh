# shellcheck shell=bash disable=SC2034,SC2154
# The part of ./dev that puts Gloo into packages. It is Debian's build, which needs that system's
# glibc and C++ library or later ones; so it stays out of the plugin, and only a job loads it.

# Prints the root that holds Gloo for an architecture.
gloo_root() {
  local folder=$cache/aarch64/gloo
  if [[ $1 == "$(uname -m)" ]]; then
    folder=/
  elif [[ ! -d $folder ]]; then
    arm_apt_get update
    arm_apt_get install -y --download-only --no-install-recommends libgloo-dev
    unpack_arm_packages "$folder"
  fi
  echo "$folder"
}

# Copies what the library $1 needs, beyond glibc and the C++ library, from the root $2 to the
# folder $3. Each gets a name of its own, since a host may load another release of the same.
bundle_libraries() {
  local name file
  for name in $(patchelf --print-needed "$1"); do
    [[ $name =~ ^(ld-linux|lib(c|m|dl|pthread|rt|gcc_s|stdc\+\+)\.so) ]] && continue
    patchelf --replace-needed "$name" "tenon-$name" "$1"
    [[ ! -f $3/tenon-$name ]] || continue
    file=$(find "$2"/{usr/lib,{usr/,}lib/*-linux-gnu} -maxdepth 1 -name "$name" -print -quit)
    [[ -n $file ]] || die "Gloo needs $name, which is not in $2."
    cp -L "$file" "$3/tenon-$name"
    cp -L "$2/usr/share/doc/$(package_of "$name")/copyright" "$3/$name.copyright"
    patchelf --set-soname "tenon-$name" "$3/tenon-$name"
    # shellcheck disable=SC2016  # The loader expands it.
    patchelf --set-rpath '$ORIGIN' "$3/tenon-$name"
    bundle_libraries "$3/tenon-$name" "$2" "$3"
  done
}

# Debian's name for the package of a library: libgloo0, or libnl-3-200.
package_of() {
  sed -E 's/([0-9])\.so\./\1-/; s/\.so\.//' <<<"$1"
}

# Fills the folder $3 as an installation's prefix, for the architecture $1, whose root is $2.
build_gloo_for_package() {
  local gloo bridge=$3/lib/tenon/plugins/libtenon_gloo.so
  install_packages patchelf
  gloo=$(gloo_root "$1")
  rm -rf "$3"
  mkdir -p "$3"/lib/tenon/{plugins,gloo}
  # shellcheck disable=SC2016
  ccache "$1-linux-gnu-g++" --sysroot="$2" -std=c++20 -O2 -s -shared -fPIC -fvisibility=hidden \
    -ffunction-sections -Wl,--gc-sections -Wl,-rpath,'$ORIGIN/../gloo' -o "$bridge" \
    -I"$root" -idirafter "$gloo/usr/include" "$root"/{plugins/cpu/gloo/bridge.cc,os/linux.cc} \
    "$gloo/usr/lib/libgloo.so"
  bundle_libraries "$bridge" "$gloo" "$3/lib/tenon/gloo"
}
