"""The training loop, and what it needs: optimisers, a schedule and stopping rules."""
