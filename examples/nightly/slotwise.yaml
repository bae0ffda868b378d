groups:
  nightly: { parallel: 1, timeout: 8h, retries: 1 }

tasks:
  train:
    project: vision
    tags: [prod]
    command: [echo, "training for the night of {{param.night}}"]

schedules:
  nightly:
    cron: 0 4 * * *
    timezone: Europe/Paris
    resolver: newestProd
    overlap: skip
    pauseAfterFailures: 3
    group: nightly
