groups:
  retrain: { parallel: 3 }

schedules:
  retrain:
    cron: 0 4 * * *
    resolver: newest
    # So that nothing else publishes between a run's comparison and its own publishing.
    overlap: skip
    group: retrain
