"""Where chunks are scored: in worker processes, on GPUs or on Ray."""
