"""What `versa filter` prints."""
