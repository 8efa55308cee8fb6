# Any Debian image with Node under /usr/local will do.
ARG BASE_IMAGE=node:26-trixie-slim

FROM ${BASE_IMAGE} AS dependencies
WORKDIR /app
COPY package.json package-lock.json ./
# better-sqlite3 comes with a binary for each platform, so its sources are not needed.
RUN npm ci --omit=dev --ignore-scripts && rm -rf node_modules/better-sqlite3/deps

FROM ${BASE_IMAGE} AS build
WORKDIR /source
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts
COPY . .
# Packing builds, and gives the image exactly the files of the npm package.
RUN npm pack --loglevel=warn && tar -xzf oz-runtime-*.tgz && chmod -R a+rX package

FROM ${BASE_IMAGE}
# The uid is that of Warp's worker, which can therefore read its token from a file that nobody else can.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates iptables \
  && rm -rf /var/lib/apt/lists/* \
  && echo 'oz:x:10001:10001::/data:/usr/sbin/nologin' >>/etc/passwd && echo 'oz:x:10001:' >>/etc/group \
  && install -d -o oz -g oz -m 700 /data /run/oz-worker \
  && ln -s /app/docker/entrypoint.sh /usr/local/bin/oz-runtime
COPY --from=dependencies /app/node_modules /app/node_modules
COPY --from=build /source/package /app
ENV NODE_ENV=production OZ_RUNTIME_DATA_DIR=/data OZ_RUNTIME_LISTEN=0.0.0.0:8080
USER 10001:10001
VOLUME /data
EXPOSE 8080
HEALTHCHECK --interval=10s --timeout=10s --start-period=60s CMD ["/app/docker/entrypoint.sh", "--health-check"]
ENTRYPOINT ["oz-runtime"]
CMD ["serve"]
