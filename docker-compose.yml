x-gateway: &gateway
  build: .
  depends_on: [redis]
  restart: unless-stopped
  # Longer than DRAIN_MS.
  stop_grace_period: 30s

x-environment: &environment
  REDIS_URL: redis://redis:6379
  ADMIN_HOST: 0.0.0.0
  ADMIN_TOKEN: ${ADMIN_TOKEN:?set ADMIN_TOKEN to a long random text}

services:
  redis:
    image: valkey/valkey:9
    command: [valkey-server, --appendonly, 'yes']
    restart: unless-stopped
    volumes: ['redis:/data']

  upstream:
    image: traefik/whoami:v1.11

  gateway-1:
    <<: *gateway
    environment:
      <<: *environment
      INSTANCE_ID: gateway-1
    ports: ['127.0.0.1:9999:9999', '127.0.0.1:9990:9990']
    volumes: ['gateway-1:/data']

  gateway-2:
    <<: *gateway
    environment:
      <<: *environment
      INSTANCE_ID: gateway-2
    ports: ['127.0.0.1:10000:9999', '127.0.0.1:9991:9990']
    volumes: ['gateway-2:/data']

  gateway-3:
    <<: *gateway
    environment:
      <<: *environment
      INSTANCE_ID: gateway-3
    ports: ['127.0.0.1:10001:9999', '127.0.0.1:9992:9990']
    volumes: ['gateway-3:/data']

volumes:
  redis:
  gateway-1:
  gateway-2:
  gateway-3:
