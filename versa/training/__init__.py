"""Adapters from `versa.Scorer` to training frameworks. Each needs the extra of its name."""
