# shellcheck shell=bash
# What tools/dev needs, on Debian or Ubuntu. System packages come from apt; the GPU compilers and
# Python's linters go into a folder of the user's, outside the checkout.

downloads=${KILN_DEV_DIR:-${XDG_CACHE_HOME:-$HOME/.cache}/kiln-dev}
python_tools=$downloads/python
cuda_root=
hip_root=

say() { echo "tools/dev: $*" >&2; }

# A part that kiln can do without is skipped with a word, but not in CI.
do_without() {
  say "$@"
  [[ -z ${CI:-} ]]
}

need_packages() {
  if ! command -v dpkg-query >/dev/null; then
    say "this is not Debian or Ubuntu, so install the like of these yourself: $*"
    return
  fi
  local package missing=() as_root=()
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
  done
  ((${#missing[@]} > 0)) || return 0
  say "installing ${missing[*]}"
  ((EUID == 0)) || as_root=(sudo)
  "${as_root[@]}" apt-get update -qq >&2
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${missing[@]}" >&2
}

need_python() {
  [[ -x $python_tools/bin/pip ]] && return
  need_packages python3-venv ca-certificates
  python3 -m venv "$python_tools"
}

find_cuda() {
  local prefix nvcc
  nvcc=$(command -v nvcc || true)
  for prefix in "${CUDA_HOME:-}" "${CUDA_PATH:-}" "${nvcc%/bin/nvcc}" /usr/local/cuda "$downloads/cuda/nvidia/cu13"; do
    if [[ -n $prefix && -f $prefix/include/nvrtc.h && -f $prefix/include/cuda.h ]]; then
      cuda_root=$prefix
      return
    fi
  done
  return 1
}

need_cuda() {
  find_cuda && return
  say "installing NVRTC, nvcc, nvJitLink and the CUDA headers from NVIDIA's wheels"
  need_python
  "$python_tools/bin/pip" install --quiet --upgrade --target "$downloads/cuda" nvidia-cuda-nvrtc==13.0.88 \
    nvidia-cuda-runtime==13.0.96 nvidia-cuda-cccl==13.0.85 nvidia-cuda-crt==13.0.88 nvidia-cuda-nvcc==13.0.88 \
    nvidia-nvvm==13.0.88 nvidia-nvjitlink==13.0.88 nvidia-cusparse==12.6.3.3 nvidia-curand==10.4.0.35 \
    nvidia-nvtx==13.0.85 >&2 || true
  # Where the wheels' nvcc looks for their libraries.
  ln -sfn lib "$downloads/cuda/nvidia/cu13/lib64" || true
  find_cuda || do_without "no CUDA toolkit could be installed, so NVIDIA targets are skipped; set CUDA_HOME to one"
}

# need_nvrtc_12 VARIABLE VERSION: exports the library's path.
need_nvrtc_12() {
  local folder=$downloads/cuda-$2
  local library=$folder/nvidia/cuda_nvrtc/lib/libnvrtc.so.12
  if [[ ! -e $library || ! -d $folder/nvidia/nvjitlink ]]; then
    say "installing NVRTC $2 from NVIDIA's wheels"
    need_python
    "$python_tools/bin/pip" install --quiet --upgrade --target "$folder" nvidia-cuda-{nvrtc,runtime,cccl}-cu12=="$2.*" \
      nvidia-nvjitlink-cu12=="$2.*" >&2 || true
  fi
  if [[ -e $library ]]; then export "$1=$library"; else do_without "NVRTC $2 could not be installed"; fi
}

# The newest that the tests are known to pass with. Exports the library's path.
need_newest_nvrtc() {
  local folder=$downloads/cuda-13.5
  local library=$folder/nvidia/cu13/lib/libnvrtc.so.13
  if [[ ! -e $library ]]; then
    say "installing NVRTC 13.5 from NVIDIA's wheels"
    need_python
    "$python_tools/bin/pip" install --quiet --upgrade --target "$folder" nvidia-cuda-{nvrtc,crt}==13.5.79 \
      nvidia-cuda-runtime==13.5.76 nvidia-cuda-cccl==13.3.5.0.6 nvidia-nvjitlink==13.5.79 >&2 || true
  fi
  if [[ -e $library ]]; then export KILN_TEST_NEWEST_NVRTC=$library; else do_without "NVRTC 13.5 could not be installed"; fi
}

# One folder with the libraries that the tests include in kernels.
need_libraries() {
  local folder=$downloads/libraries cutlass=$downloads/cutlass/cutlass_library/source/include
  need_packages libglm-dev librandom123-dev
  if [[ ! -d $cutlass ]]; then
    say "installing CuTe from NVIDIA's wheel"
    need_python
    "$python_tools/bin/pip" install --quiet --no-deps --target "$downloads/cutlass" nvidia-cutlass==4.2.0.0 >&2 || true
  fi
  if [[ ! -d $cutlass || ! -e $cuda_root/include/curand_kernel.h ]]; then
    do_without "CuTe or cuRAND is missing, so the tests of libraries are skipped"
    return
  fi
  if [[ ! -d $folder ]]; then
    mkdir -p "$folder.new"
    cp -rL /usr/include/{eigen3/Eigen,glm,Random123} "$cutlass"/{cute,cutlass} "$cuda_root"/include/curand*.h "$folder.new"
    mv "$folder.new" "$folder"
  fi
  export KILN_TEST_LIBRARIES=$folder
}

need_rattler() {
  need_python
  [[ -n $("$python_tools/bin/pip" list --format freeze | grep '^py-rattler==' || true) ]] ||
    "$python_tools/bin/pip" install --quiet py-rattler==0.30.0 >&2
}

# install_from_conda_forge PREFIX SPEC. A site's own conda comes first, since it knows the site's mirrors.
install_from_conda_forge() {
  local installer
  installer=$(command -v micromamba mamba conda | head -n 1 || true)
  if [[ -n $installer ]]; then
    "$installer" create --quiet --yes --prefix "$1" --override-channels --channel conda-forge "$2"
  else
    need_rattler && "$python_tools/bin/python" tools/conda_install.py "$1" "$2"
  fi
}

need_hip() {
  if [[ ! -e $downloads/hip/lib/libhiprtc.so.6 ]]; then
    say "installing hiprtc 6.3.3 from conda-forge"
    if ! install_from_conda_forge "$downloads/hip" hip-runtime-amd=6.3.3 >&2; then
      do_without "hiprtc could not be installed, so AMD targets are skipped"
      return
    fi
  fi
  hip_root=$downloads/hip
}

# Exports the path of an nvcc of the older toolkit, for applications to attach to.
need_nvcc_12() {
  local nvcc=$downloads/nvcc-12/bin/nvcc
  if [[ ! -x $nvcc ]]; then
    say "installing nvcc 12.6 from conda-forge"
    install_from_conda_forge "$downloads/nvcc-12" cuda-nvcc-impl=12.6 >&2 || true
  fi
  if [[ -x $nvcc ]]; then export KILN_TEST_NVCC_12=$nvcc; else do_without "nvcc 12.6 could not be installed"; fi
}

need_hipcc() {
  [[ -n ${KILN_HIPCC:-} || -x ${ROCM_PATH:-/opt/rocm}/bin/hipcc ]] || command -v hipcc >/dev/null || need_packages hipcc
}

set_up() {
  need_packages g++ cmake make ninja-build nlohmann-json3-dev libfmt-dev libcli11-dev libxxhash-dev \
    libutfcpp-dev libboost-context-dev libeigen3-dev zlib1g-dev libzstd-dev liblz4-dev libgtest-dev libgmock-dev
  need_cuda
  need_hip
  if [[ -n $cuda_root ]]; then PATH=$cuda_root/bin:$PATH; fi
  export cuda_root hip_root
}

set_up_tests() {
  set_up
  need_packages locales openmpi-bin python3 python3-jsonschema libxml2-utils clang-19 lld-19 git pkgconf dpkg-dev file lintian
  need_hipcc
  need_nvcc_12
  need_nvrtc_12 KILN_TEST_OLDEST_NVRTC 12.0
  need_nvrtc_12 KILN_TEST_LAST_NVRTC_12 12.9
  need_newest_nvrtc
  need_libraries
}

set_up_sanitizers() {
  set_up_tests
  need_packages libclang-rt-19-dev
  need_nvrtc_12 KILN_NVRTC 12.6
}

set_up_lint() {
  set_up
  need_packages git clang-format-19 clang-tidy-22 shellcheck
  need_rattler
  [[ -x $python_tools/bin/mypy ]] || "$python_tools/bin/pip" install --quiet ruff==0.17.8 mypy==2.5.0 >&2
}
