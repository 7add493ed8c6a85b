"""Speed and memory, measured beside a plain script. See docs/performance.md."""
