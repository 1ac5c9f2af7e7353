"""The tables and the page of `versa correlate`."""
