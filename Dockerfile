# A worker image. Temporal's native core needs glibc, so Alpine will not do.
FROM node:22-bookworm-slim AS build
WORKDIR /app
COPY . .
RUN npm ci --ignore-scripts && npm run build && npm prune --omit=dev --ignore-scripts

FROM node:22-bookworm-slim
# The native core reads the system's certificates, for TLS to a cluster. A workspace needs git and bubblewrap.
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates git bubblewrap && rm -rf /var/lib/apt/lists/*
WORKDIR /app
COPY --from=build /app/package.json ./
COPY --from=build /app/node_modules node_modules
COPY --from=build /app/dist dist
COPY --from=build /app/examples examples
USER node
ENTRYPOINT ["node", "dist/cli/main.js"]
CMD ["worker", "--agent", "examples/billing.ts", "--outage", "1h", "--json", "--metrics", "0.0.0.0:9464"]
