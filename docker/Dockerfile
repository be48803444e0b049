# From the repository's root: docker build -f docker/Dockerfile --target cpu -t vitrine .
# The other target is cuda. Both serve and do not train, which needs Python.

FROM golang:1.26-bookworm AS build
# Debian drops a version once it has a security update, so a pin would soon break the build.
# hadolint ignore=DL3008
RUN apt-get update && apt-get install -y --no-install-recommends python3-pip && rm -rf /var/lib/apt/lists/*
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
RUN make install PREFIX=/opt/vitrine && mkdir /data

FROM build AS build-cuda
RUN /opt/vitrine/bin/vitrine setup --provider cuda --into /opt/cuda/lib

FROM nvidia/cuda:13.0.2-cudnn-runtime-ubuntu24.04 AS cuda
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /opt/vitrine/bin /opt/vitrine/bin
COPY --from=build /opt/vitrine/licences /opt/vitrine/licences
COPY --from=build-cuda /opt/cuda/lib /opt/vitrine/lib
COPY --from=build --chown=10001:10001 /data /data
ENV PATH=/opt/vitrine/bin:$PATH VITRINE_DATA=/data VITRINE_LISTEN=:8080 VITRINE_PROVIDER=cuda
USER 10001:10001
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["vitrine"]
CMD ["serve"]

FROM debian:bookworm-slim AS cpu
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /opt/vitrine /opt/vitrine
COPY --from=build --chown=10001:10001 /data /data
ENV PATH=/opt/vitrine/bin:$PATH VITRINE_DATA=/data VITRINE_LISTEN=:8080
USER 10001:10001
VOLUME /data
EXPOSE 8080
ENTRYPOINT ["vitrine"]
CMD ["serve"]
