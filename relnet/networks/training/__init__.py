"""What more than one network uses: batches, the loop, optimisers and checkpoints."""
