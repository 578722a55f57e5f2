FROM golang:1.26-bookworm AS build
RUN apt-get update && apt-get install -y --no-install-recommends libxml2-dev
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/go/pkg/mod --mount=type=cache,target=/root/.cache/go-build \
    go build -trimpath -o /tallyline ./cmd/tallyline

FROM debian:bookworm-slim
RUN apt-get update && apt-get install -y --no-install-recommends libxml2 && rm -rf /var/lib/apt/lists/*
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /tallyline /usr/local/bin/
USER nobody
ENTRYPOINT ["tallyline"]
