"""Which clips meet a set of conditions."""
