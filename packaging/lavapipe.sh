# shellcheck shell=bash disable=SC2154
# The part of ./dev that installs lavapipe, Mesa's Vulkan driver for the CPU, with Khronos's
# validation layer and spirv-val. tests/vulkan/on-lavapipe finds them through the links made here.

vulkan_root=$cache/vulkan
oldest_mesa=26

# Takes the prefix that they are installed in, and the Vulkan loader.
link_lavapipe() {
  local prefix=$1 loader=$2 drivers=("$1"/share/vulkan/icd.d/lvp_icd*.json)
  mkdir -p "$vulkan_root"/{bin,lib}
  ln -sfn "$prefix/share/vulkan/explicit_layer.d" "$vulkan_root/layers"
  ln -sfn "$prefix/bin/spirv-val" "$vulkan_root/bin/spirv-val"
  ln -sfn "$loader" "$vulkan_root/loader.so"
  ln -sfn "${drivers[0]}" "$vulkan_root/driver.json"
}

system_has_current_mesa() {
  local version
  version=$(apt-cache policy mesa-vulkan-drivers 2>/dev/null | sed -nE 's/ *Candidate: ([0-9]+).*/\1/p')
  ((${version:-0} >= oldest_mesa))
}

install_from_conda_forge() {
  local installer library prefix=$cache/lavapipe
  installer=$(command -v micromamba mamba conda | head -n 1) || true
  [[ -n $installer ]] || return 1
  say "installing lavapipe from conda-forge"
  quietly "$installer" create --yes --prefix "$prefix" --override-channels --channel conda-forge \
    "mesa-lavapipe>=$oldest_mesa" libvulkan-loader vulkan-validation-layers spirv-tools || return 1
  # A program that had loaded the system's older C++ library could not load these.
  mkdir -p "$vulkan_root/lib"
  for library in libvulkan.so.1 libVkLayer_khronos_validation.so libstdc++.so.6 libgcc_s.so.1; do
    ln -sfn "$prefix/lib/$library" "$vulkan_root/lib/$library"
  done
  link_lavapipe "$prefix" "$prefix/lib/libvulkan.so.1"
}

# Fails if there is none to be had.
install_lavapipe() {
  [[ ! -e $vulkan_root/driver.json ]] || return 0
  [[ $(uname) == Linux ]] || return 1
  if system_has_current_mesa; then
    install_packages mesa-vulkan-drivers vulkan-validationlayers spirv-tools
    link_lavapipe /usr "/usr/lib/$(uname -m)-linux-gnu/libvulkan.so.1"
  else
    install_from_conda_forge
  fi
}

no_lavapipe="the system has no lavapipe of Mesa $oldest_mesa or later, and none could be installed from conda-forge"
no_lavapipe+=" with micromamba, mamba or conda"
