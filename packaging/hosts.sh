# shellcheck shell=bash disable=SC2034,SC2154
# The part of ./dev that installs host frameworks and other runtimes, each in an environment of its own.

# conda-forge has PyTorch without NVIDIA's libraries.
make_host_environment() {
  [[ ! -x $venv/bin/python ]] || return 0
  has micromamba || die "the hosts come from conda-forge. Install micromamba to get them."
  micromamba create -qy --no-pyc -p "$venv" -c conda-forge python=3.12 pip "$@" >&2
}

# The two bridges come without their dependencies, which include the TPU's library.
install_host() {
  case $1 in
    tensorflow | tensorflow-cpu)
      make_host_environment
      pip_install --no-compile "$1==2.22.1" 'numpy<2.6' pytest  # It fails to import with NumPy 2.6.
      ;;
    torch-tpu)
      make_host_environment 'pytorch=2.13.0=cpu_generic*'
      pip_install --no-compile absl-py frozendict immutabledict portpicker pyzmq pytest transformers
      pip_install --no-compile --no-deps torch-tpu==0.2.0
      export TORCH_DEVICE_BACKEND_AUTOLOAD=0  # Or importing PyTorch before Tenon aborts.
      ;;
    torch-xla)
      make_host_environment 'pytorch=2.9.1=cpu_generic*'
      pip_install --no-compile absl-py numpy pyyaml requests pytest transformers
      pip_install --no-compile --no-deps torch-xla==2.9.0
      export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$venv/lib  # It links libpython.
      ;;
  esac
}

# OpenVINO comes without its dependencies, which leaves out its telemetry.
run_peers() {
  local peers=$build/hosts/peers
  (
    venv=$peers
    make_host_environment 'pytorch=*=cpu_mkl*' numpy
    pip_install --no-compile onnx onnxruntime
    pip_install --no-compile --no-deps openvino
  )
  run_on_cpu "$root/bench/peers.py" --peer-python "$peers/bin/python" "$@"
}

# Builds the wheels of the CPU plugin and of the GPU plugin $1, if any, and prints their paths.
build_wheels() {
  make_packages "$(uname -m)" >&2
  local name
  for name in tenon_runtime ${1:+"tenon_runtime_$1"}; do
    printf '%s\n' "$root/dist/$name"-*_"$(uname -m)".whl | sort -V | tail -n 1
  done
}

run_host() {
  local host=${1-} wheels=() gpu='' checkout='' built
  shift || true
  while true; do
    case ${1-} in
      --checkout) checkout=yes; shift ;;
      --wheel) wheels+=("${2:?--wheel takes a file}"); shift 2 ;;
      --simulate) gpu=${2:?--simulate takes cuda or rocm}; shift 2 ;;
      *) break ;;
    esac
  done
  [[ $host =~ ^(tensorflow|tensorflow-cpu|torch-tpu|torch-xla)$ ]] || { usage >&2; exit 2; }
  if [[ -n $checkout ]]; then
    build_folders "loader|plugins/cpu${gpu:+|plugins/$gpu}"
  elif ((${#wheels[@]} == 0)); then
    built=$(build_wheels "$gpu")
    mapfile -t wheels <<<"$built"
  fi
  [[ -z $gpu ]] || build_folders 'tests/simulator/(cuda|hip|nccl)'

  unset CUDA_HOME CUDA_PATH LD_LIBRARY_PATH
  [[ -z $gpu ]] || simulate "$gpu"
  venv=$build/hosts/$host${checkout:+-checkout}
  install_host "$host"
  if [[ -n $checkout ]]; then
    link_python_package
    enter_environment
  else
    quietly "$venv/bin/python" -m pip install --force-reinstall --no-deps "${wheels[@]}"
  fi
  PATH=$venv/bin  # No host is to find a CUDA toolkit, or a compiler.
  # Nor is it to ask a cloud's metadata server where it runs, or to report its use.
  export NO_GCE_CHECK=true TPU_SKIP_MDS_QUERY=1 HF_HUB_DISABLE_TELEMETRY=1
  if [[ ${1--} == -* ]]; then
    set -- -m pytest "$root/tests/hosts/test_${host%%-*}.py" --platform "${gpu:-cpu}" "$@"
  fi
  exec "$venv/bin/python" "$@"
}
