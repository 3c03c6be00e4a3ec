# Build from the repository's root: docker build -f deploy/image/Dockerfile .
# Each platform (linux/amd64, linux/arm64) compiles natively, so there is no cross toolchain to keep working.

FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
# Naming the target keeps the static linking away from build scripts and procedural macros. Packed relocations
# save most of a megabyte.
RUN target="$(rustc --print host-tuple)" \
 && RUSTFLAGS="-C target-feature=+crt-static -C link-arg=-Wl,-z,pack-relative-relocs" \
    cargo build --release --locked -p yurt-manager --target "$target" \
 && cp "target/$target/release/yurt-manager" /yurt-manager \
 && /yurt-manager --version \
 && test "$(stat -c %s /yurt-manager)" -le 30000000

FROM scratch
COPY --from=build /yurt-manager /usr/local/bin/yurt-manager
USER 65532:65532
ENTRYPOINT ["/usr/local/bin/yurt-manager"]
