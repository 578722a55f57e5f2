FROM golang:1.27-bookworm AS build
RUN apt-get update && apt-get install -y --no-install-recommends libxml2-dev
WORKDIR /src
COPY . .
ARG VERSION=development
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    go build -ldflags "-s -w -X main.version=${VERSION}" -o /out/ ./cmd/tallyline

# This one compiles the Temporal server, so only the simulated banks wait for it.
FROM build AS build-sandbox
ARG VERSION=development
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    go build -ldflags "-s -w -X main.version=${VERSION}" -o /out/ ./cmd/tallyline-sandbox

FROM debian:bookworm-slim AS runtime
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates libxml2 && rm -rf /var/lib/apt/lists/*
COPY --from=build /out/tallyline /usr/local/bin/

FROM runtime AS banks
COPY --from=build-sandbox /out/tallyline-sandbox /usr/local/bin/
# A new volume takes its owner from the folder that it is mounted on.
RUN install -d -o 65534 -g 65534 -m 700 /var/lib/banks
USER 65534:65534
ENTRYPOINT ["tallyline-sandbox"]

FROM runtime AS tallyline
USER 65534:65534
ENTRYPOINT ["tallyline"]
CMD ["serve"]
