ARG BASE=node:24-slim

FROM ${BASE} AS build
WORKDIR /app
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN npm run build && npm prune --omit=dev --ignore-scripts

FROM ${BASE}
# Temporal's native client trusts only the system's certificates. tini reaps what hooks and commands leave behind.
RUN apt-get update \
 && apt-get install --yes --no-install-recommends ca-certificates tini \
 && rm -rf /var/lib/apt/lists/* \
 && ln -s /app/dist/client/cli/main.js /usr/local/bin/slipway
COPY --from=build /app/package.json /app/slipway.schema.json /app/
COPY --from=build /app/node_modules /app/node_modules
COPY --from=build /app/dist /app/dist
ENV NODE_ENV=production
WORKDIR /etc/slipway
# By number, so that a kubelet can tell that it is not root.
USER 1000:1000
ENTRYPOINT ["tini", "--", "slipway"]
CMD ["worker"]
