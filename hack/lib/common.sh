# shellcheck shell=bash
# Sourced by the scripts in hack/ and by .ci/run.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
cache=$HOME/.cache/yurt-manager
# The testbed finds the repository by this.
export CARGO_MANIFEST_DIR=$root/tests/testbed

fail() {
  echo "$*" >&2
  exit 1
}

has() {
  PATH=$PATH:/usr/sbin:/sbin command -v "$1" >/dev/null
}

installer() {
  command -v micromamba || command -v mamba || command -v conda
}

# Says what is missing now, not after a long build.
require_control_plane() {
  [[ -n ${KUBEBUILDER_ASSETS:-} ]] || installer >/dev/null || compgen -G "$cache/kubernetes-*/bin/etcd" >/dev/null ||
    fail "Install micromamba, mamba or conda, or set KUBEBUILDER_ASSETS to a folder with etcd and the Kubernetes programs."
}

in_workspace() {
  has cargo || fail "Install Rust, for example with rustup."
  (cd "$root" && cargo "$@")
}

target_folder() {
  in_workspace metadata --no-deps --format-version 1 | sed 's/.*"target_directory":"\([^"]*\)".*/\1/'
}

# Sets YURT_BINARIES to a folder with yurt-manager, yurt-demo and yurt-bench, unless it names one already.
build_binaries() {
  [[ -z ${YURT_BINARIES:-} ]] || return 0
  # --examples turns on the features of dev-dependencies, so that the tests reuse this build.
  in_workspace build --locked --workspace --bins --examples
  YURT_BINARIES=$(target_folder)/debug
  export YURT_BINARIES
}
