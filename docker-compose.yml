# CPU: docker compose up
# GPU: docker compose up deixis-gpu
x-service: &service
  # Any DEIXIS_* setting, such as DEIXIS_API_KEY, can go in this file.
  env_file:
    - path: .env
      required: false
  restart: unless-stopped
  # SIGTERM finishes the requests that were accepted.
  stop_grace_period: 2m
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]

services:
  deixis:
    <<: *service
    image: deixis:cpu
    pull_policy: build
    build:
      context: .
      target: cpu
    ports: ["${PUBLISH:-127.0.0.1:8000}:${DEIXIS_PORT:-8000}"]

  deixis-gpu:
    <<: *service
    profiles: [gpu]
    image: deixis:gpu
    pull_policy: build
    build:
      context: .
      target: gpu
    ports: ["${PUBLISH_GPU:-127.0.0.1:8001}:${DEIXIS_PORT:-8000}"]
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]
