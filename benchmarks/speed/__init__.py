"""Time and memory through each way in. `python -m benchmarks.speed --help` lists the parts."""
