# Publishes the image, the binaries and the chart for a tag such as v0.1.0.
# The repository supplies the variables IMAGE_REGISTRY (host and owner) and REGISTRY_USER, and the secret REGISTRY_TOKEN.
name: release

on:
  push:
    tags: ["v[0-9]*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

env:
  IMAGE_REGISTRY: ${{ vars.IMAGE_REGISTRY }}
  IMAGE: ${{ vars.IMAGE_REGISTRY }}/yurt-manager:${{ github.ref_name }}
  REGISTRY_USER: ${{ vars.REGISTRY_USER }}

jobs:
  build:
    strategy:
      matrix:
        include:
          - {arch: amd64, runner: ubuntu-24.04}
          - {arch: arm64, runner: ubuntu-24.04-arm}
    runs-on: ${{ matrix.runner }}
    env:
      ARCH: ${{ matrix.arch }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check that the tag is the chart's version
        run: |
          : "${IMAGE_REGISTRY:?set the repository variable IMAGE_REGISTRY}"
          grep -Fx "appVersion: $GITHUB_REF_NAME" deploy/chart/Chart.yaml
      - name: Build the image
        run: docker build -f deploy/image/Dockerfile -t "$IMAGE-$ARCH" .
      - name: Run it as the chart does
        run: docker run --rm --read-only --cap-drop=ALL --network=none "$IMAGE-$ARCH" --version
      - name: Pack the image's binary
        run: |
          docker cp "$(docker create "$IMAGE-$ARCH"):/usr/local/bin/yurt-manager" .
          tar -czf "yurt-manager-$GITHUB_REF_NAME-linux-$ARCH.tar.gz" yurt-manager LICENSE
      - uses: actions/upload-artifact@v4
        with:
          name: linux-${{ matrix.arch }}
          path: yurt-manager-*.tar.gz
          if-no-files-found: error
      - name: Push the image
        env:
          REGISTRY_TOKEN: ${{ secrets.REGISTRY_TOKEN }}
        run: |
          docker login "${IMAGE_REGISTRY%%/*}" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_TOKEN"
          docker push "$IMAGE-$ARCH"

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
        with:
          path: dist
          merge-multiple: true
      - name: Join both platforms under one tag
        env:
          REGISTRY_TOKEN: ${{ secrets.REGISTRY_TOKEN }}
        run: |
          docker login "${IMAGE_REGISTRY%%/*}" --username "$REGISTRY_USER" --password-stdin <<<"$REGISTRY_TOKEN"
          docker buildx imagetools create --tag "$IMAGE" "$IMAGE-amd64" "$IMAGE-arm64"
      - name: Publish the binaries and the chart
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          helm package deploy/chart --destination dist
          (cd dist && sha256sum -- *.tar.gz *.tgz >SHA256SUMS)
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes dist/*
