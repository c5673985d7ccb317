# keywall and a broker, both from the one image, so no registry is needed.
#
#   docker load --input keywall-0.2.0-x86_64-image.tar.gz
#   docker compose up --detach
#
# First put two different tokens in a file named .env beside this one:
#
#   KEYWALL_ADMIN_TOKEN=...
#   KEYWALL_WRITE_TOKEN=...

name: keywall

services:
  keywall:
    image: keywall:0.2.0
    pull_policy: never
    restart: unless-stopped
    # Part of the MQTT client id, under which the broker keeps messages.
    hostname: keywall
    ports: ["8080:8080"]
    volumes: ["data:/data"]
    depends_on: [mosquitto]
    stop_grace_period: 15s
    # Docker before 20.10.10 does not let this image start threads. There, remove the next line's #.
    # security_opt: ["seccomp=unconfined"]
    environment:
      KEYWALL_MQTT: mqtt://mosquitto:1883
      KEYWALL_ADMIN_TOKEN: ${KEYWALL_ADMIN_TOKEN:?set it in .env; it opens the console}
      KEYWALL_WRITE_TOKEN: ${KEYWALL_WRITE_TOKEN:?set it in .env; senders over HTTP need it}
      # An application's Redis, which keywall only reads. Write a $ in its password as $$.
      # KEYWALL_APP_REDIS: 'redis://:PASSWORD@HOST:6379/0'
      # When a day begins, such as Asia/Shanghai.
      TZ: ${TZ:-UTC}
    healthcheck:
      test: [CMD, wget, -q, -O, /dev/null, "http://127.0.0.1:8080/healthz"]

  mosquitto:
    image: keywall:0.2.0
    pull_policy: never
    restart: unless-stopped
    entrypoint: [mosquitto, -c, /etc/mosquitto/mosquitto.conf]
    ports: ["1883:1883"]
    volumes: ["broker:/data"]

volumes:
  data:
  broker:
