# From the repository's root: docker build --file deploy/Dockerfile --tag sellout .

FROM rust:1.100-bookworm AS build
SHELL ["/bin/bash", "-euo", "pipefail", "-c"]
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry \
    --mount=type=cache,target=/src/target \
    cargo build --release --locked --package sellout; \
    install -D --strip target/release/sellout /image/usr/local/bin/sellout
# The whole image: the binary, the libraries that it links, the CA certificates and a user.
RUN ldd /image/usr/local/bin/sellout | grep -o '/[^ ]*' | xargs cp --dereference --parents --target-directory /image; \
    install -D --mode 644 {,/image}/etc/ssl/certs/ca-certificates.crt; \
    install -D --mode 644 --target-directory /image/usr/share/doc/sellout LICENSE-*; \
    install --directory --mode 1777 /image/tmp; \
    echo 'sellout:x:10001:10001::/data:/sbin/nologin' > /image/etc/passwd; \
    echo 'sellout:x:10001:' > /image/etc/group; \
    mkdir /empty

FROM scratch
COPY --from=build /image /
COPY --from=build --chown=10001:10001 /empty /data
# A number, or Kubernetes cannot tell that it is not root.
USER 10001:10001
# `internal_listen` stays on loopback unless a deployment opens it, because it must never be public.
ENV PATH=/usr/local/bin SELLOUT_LISTEN=0.0.0.0:9000 SELLOUT_DATA_DIR=/data
WORKDIR /data
VOLUME /data
EXPOSE 9000
HEALTHCHECK --interval=5s --timeout=5s --start-period=30s CMD ["sellout", "ready"]
ENTRYPOINT ["sellout"]
CMD ["serve"]
