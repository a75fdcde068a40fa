"""What is bounded. A file that lists a `Metric` in `METRICS` adds one."""
