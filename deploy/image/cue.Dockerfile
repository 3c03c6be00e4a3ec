# The image plus `cue`, which evaluates users' own EnvBinding types:
# docker build -f deploy/image/cue.Dockerfile --build-arg BASE=<the plain image> deploy/image
ARG BASE

FROM mambaorg/micromamba:2 AS cue
RUN micromamba create --yes --prefix /tmp/cue --override-channels --channel conda-forge cue=0.16

FROM ${BASE}
COPY --from=cue /tmp/cue/bin/cue /usr/local/bin/cue
