# Two replicas on PostgreSQL, behind a proxy that does TLS. See docs/server.md.
name: mastbound

x-replica: &replica
  build: { context: .., dockerfile: deploy/Dockerfile }
  init: true
  restart: unless-stopped
  stop_grace_period: 30s
  environment:
    DATABASE_URL: postgres://mastbound:${DATABASE_PASSWORD:?make one with openssl rand -hex 24}@database/mastbound
  volumes:
    - ${PROJECT:?give the full path of the folder that holds mastbound.yaml}:/project
    - state:/state
  depends_on:
    database: { condition: service_healthy }

services:
  gate-1: *replica
  gate-2: *replica

  database:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: mastbound
      POSTGRES_PASSWORD: ${DATABASE_PASSWORD}
    volumes:
      - database:/var/lib/postgresql/data
    healthcheck:
      # Over TCP, since on its first start the image runs a passing server that listens only on a socket.
      test: [CMD, pg_isready, -h, 127.0.0.1, -U, mastbound]
      interval: 5s
      retries: 12

  proxy:
    image: caddy:2
    restart: unless-stopped
    environment:
      DOMAIN: ${DOMAIN:?give the host of server.url}
    ports: ["80:80", "443:443"]
    volumes:
      - ./Caddyfile:/etc/caddy/Caddyfile:ro
      - certificates:/data

volumes:
  state:
  database:
  certificates:
