# Runs .ci/run, which needs root on Debian and starts real kubelets in namespaces of their own.
name: ci

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

defaults:
  run:
    shell: bash

jobs:
  ci:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
          init-shell: none
      - name: Make room for the build and four versions of Kubernetes
        run: sudo rm -rf /usr/local/lib/android /usr/share/dotnet
      - name: Allow user namespaces
        run: sudo sysctl --write kernel.apparmor_restrict_unprivileged_userns=0
      # A container job would run the two steps above inside the container. Docker's default profile forbids new
      # namespaces and mounts, hence --privileged.
      - name: Run .ci/run
        run: |
          docker run --rm --init --privileged \
            --volume "$PWD:/src/yurt-manager" --workdir /src/yurt-manager \
            --volume "$RUNNER_TEMP/bin/micromamba:/usr/local/bin/micromamba:ro" \
            rust:1.95-bookworm bash -euc '
              git config --global --add safe.directory "$PWD"
              rustup component add clippy rustfmt
              .ci/run
            '
