"""The machine: devices, process settings and resource limits."""
