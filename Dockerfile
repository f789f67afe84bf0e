# The images of deploy/kubernetes; docs/kubernetes.md says how to use them.
#   docker build -t weir:0.1.0 .
#   docker build -t weir-zookeeper:0.1.0 --target zookeeper .
FROM debian:12 AS package
WORKDIR /src
COPY . .
RUN ./dev package

FROM debian:12-slim AS zookeeper
RUN apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends zookeeper libslf4j-java \
 && rm -rf /var/lib/apt/lists/*
ENV CLASSPATH=/usr/share/java/zookeeper.jar:/usr/share/java/slf4j-simple.jar
USER 10001:10001

FROM debian:12-slim AS weir
# The package would pick a number for the user, and Kubernetes must know it.
RUN groupadd --gid 10001 weir && useradd --uid 10001 --gid weir --home-dir /var/lib/weir weir \
 && install -d -o weir -g weir /var/lib/weir
RUN --mount=from=package,source=/src/build,target=/mnt \
    apt-get update \
 && DEBIAN_FRONTEND=noninteractive apt-get install -y --no-install-recommends /mnt/weir_*.deb \
 && rm -rf /var/lib/apt/lists/*
ENV XDG_STATE_HOME=/var/lib
WORKDIR /var/lib/weir
USER 10001:10001
EXPOSE 6123 8081
ENTRYPOINT ["weir"]
CMD ["--help"]
