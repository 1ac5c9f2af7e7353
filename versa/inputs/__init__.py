"""Whatever a user gives, made into items: arrays, batches, lists, tables and corpora."""
