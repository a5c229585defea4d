# Adds the way in from outside, on port 443. Give it as a second -f, after compose.yaml: see docs/deploy.md.

x-confined: &confined
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local}
  read_only: true

services:
  # nginx ends TLS, and everything else stays on loopback, whatever compose.env says.
  sweepwatch:
    environment:
      SWEEPWATCH_BEHIND_PROXY: "true"
      SWEEPWATCH_TLS_CERT: ""
      SWEEPWATCH_TLS_KEY: ""
      SWEEPWATCH_TLS_CLIENT_CA: ""
    ports: !override ["127.0.0.1:4317:4317", "127.0.0.1:4318:4318", "127.0.0.1:9478:9478"]

  nginx:
    <<: *confined
    image: nginx:1.30.5
    # So it sees each client's own address, and finds the others on the loopback ports that they publish.
    network_mode: host
    cap_add: [NET_BIND_SERVICE, SETUID, SETGID, CHOWN]
    ulimits: {nofile: 32768}
    tmpfs: [/run, /var/cache/nginx]
    volumes:
      - ../proxy/nginx.conf:/etc/nginx/nginx.conf:ro
      - ../proxy/listen.conf:/etc/nginx/listen.conf:ro
      - ../proxy/upstreams.conf:/etc/nginx/upstreams.conf:ro
      - ${STACK_DIR}/tls:/etc/nginx/tls:ro

  oauth2-proxy:
    <<: *confined
    image: quay.io/oauth2-proxy/oauth2-proxy:v7.15.6
    command: [--config=/etc/oauth2-proxy.cfg]
    env_file: ${STACK_DIR}/oauth2-proxy.env
    environment:
      OAUTH2_PROXY_HTTP_ADDRESS: 0.0.0.0:4180
      OAUTH2_PROXY_UPSTREAMS: http://sweepwatch:9478
    ports: ["127.0.0.1:4180:4180"]
    volumes:
      - ../proxy/oauth2-proxy.cfg:/etc/oauth2-proxy.cfg:ro
