# From the repository's root: docker build -f deploy/Dockerfile -t mastbound .

# The full image has the compiler that SQLite needs where no prebuilt one can be fetched.
FROM node:24-bookworm AS build
WORKDIR /app
COPY . .
RUN npm ci && npm prune --omit=dev --ignore-scripts

FROM node:24-bookworm-slim
COPY --from=build /app /app
RUN ln -s /app/dist/cli/main.js /usr/local/bin/mastbound && install -d -o node -g node -m 700 /state
USER node
ENV MASTBOUND_HOME=/state
WORKDIR /project
EXPOSE 7466
HEALTHCHECK --interval=10s --timeout=5s --start-period=20s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:7466/readyz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
CMD ["mastbound", "serve", "--listen", "0.0.0.0", "--log", "json"]
