"""The machine: process settings, resource limits and failures."""
