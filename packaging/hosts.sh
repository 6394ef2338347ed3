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
    tensorflow)
      make_host_environment
      pip_install --no-compile tensorflow-cpu==2.22.1 pytest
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
    *) usage >&2; exit 2 ;;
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

run_host() {
  local host=${1-} wheels=() gpu=
  shift || true
  while [[ ${1-} == --wheel || ${1-} == --simulate ]] && (($# > 1)); do
    if [[ $1 == --wheel ]]; then wheels+=("$2"); else gpu=$2; fi
    shift 2
  done
  build_folders "loader|plugins/cpu${gpu:+|plugins/$gpu|tests/simulator/(cuda|hip|nccl)}"
  [[ -z $gpu ]] || simulate "$gpu"

  venv=$build/hosts/$host${wheels[0]:+-wheel}
  install_host "$host"
  if ((${#wheels[@]})); then
    "$venv/bin/python" -m pip install --quiet --force-reinstall --no-deps "${wheels[@]}" >&2
  else
    link_python_package
    enter_environment
  fi
  # No host is to ask a cloud's metadata server where it runs, or to report its use.
  export NO_GCE_CHECK=true TPU_SKIP_MDS_QUERY=1 HF_HUB_DISABLE_TELEMETRY=1
  if [[ ${1--} == -* ]]; then
    set -- -m pytest "$root/tests/hosts/test_${host%%-*}.py" --platform "${gpu:-cpu}" "$@"
  fi
  exec "$venv/bin/python" "$@"
}
